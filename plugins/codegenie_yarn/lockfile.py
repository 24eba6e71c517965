"""yarn.lock, in one shape for Yarn 1 and Berry: its records, and their graph."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from codegenie import CodegenieError
from codegenie_node.ext import EdgeKind, LockedPackage, Lockfile, Manifest, parse_yaml_mapping

LOCKFILE = "yarn.lock"
REMEDY = "Restore it from git, or run `yarn install` to write it again."
_METADATA = re.compile(r"""^"?__metadata"?:\n(?: .*\n)*? +version: *"?(\d{1,9})""", re.MULTILINE)
_WORD = r'"(?:[^"\\]++|\\.)*+"|[^\s",:#][^\s,:]*+'
_WORDS = re.compile(_WORD)
_OPENS = re.compile(rf"((?:{_WORD})(?: *+, *+(?:{_WORD}))*+) *+: *+(?:#.*)?")
_PAIR = re.compile(rf'({_WORD})(?: *+: *+| ++)("(?:[^"\\]++|\\.)*+"|[^\s"]++) *+(?:#.*)?')
_TOP_KEY = re.compile(r"""(?:\? )?"?([^\s"#:][^"]*?)"?:?""")


class YarnEntry(msgspec.Struct, rename="camel"):
    version: str = ""
    dependencies: dict[str, str] = {}
    # Yarn 1
    resolved: str | None = None
    integrity: str | None = None
    optional_dependencies: dict[str, str] = {}
    # Berry
    resolution: str = ""
    checksum: str | None = None
    dependencies_meta: dict[str, dict[str, str]] = {}
    # Ours
    descriptors: list[str] = []
    """Each `name@spec` that it stands for."""
    line: int | None = None


def berry_version(text: str) -> int | None:
    """The version of Berry's format; None for a file of Yarn 1."""
    match = _METADATA.search(text)
    return int(match[1]) if match else None


def read_entries(text: str, name: str) -> list[YarnEntry]:
    records = _berry(text, name) if berry_version(text) else _classic(text, name)
    try:
        return msgspec.convert(list(records), list[YarnEntry])
    except msgspec.ValidationError as error:
        raise CodegenieError(f"{name} is not a Yarn lockfile: {error}.", REMEDY) from None


def _berry(text: str, name: str) -> Iterator[dict[str, Any]]:
    records = parse_yaml_mapping(text, name)
    metadata = records.pop("__metadata", None)
    cache_key = metadata.get("cacheKey", "") if isinstance(metadata, dict) else ""
    tops = ((_TOP_KEY.fullmatch(line), n) for n, line in enumerate(text.split("\n"), 1))
    lines = {match[1]: number for match, number in tops if match}
    for key, record in records.items():
        if not isinstance(record, dict) or "resolution" not in record:
            raise CodegenieError(
                f"The entry at line {lines.get(key, '?')} of {name} has no resolution.", REMEDY
            )
        if isinstance(checksum := record.get("checksum"), str) and "/" not in checksum:
            record["checksum"] = f"{cache_key if isinstance(cache_key, str) else ''}/{checksum}"
        yield record | {"descriptors": re.split(" *, *", key), "line": lines.get(key)}


def _classic(text: str, name: str) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = []
    open_tables: list[dict[str, Any]] = []
    for number, line in enumerate(text.split("\n"), 1):
        content = line.strip()
        if not content or content[0] == "#":
            continue
        depth, odd = divmod(len(line) - len(line.lstrip(" ")), 2)
        try:
            if odd or depth > min(len(open_tables), 3):
                raise ValueError
            del open_tables[depth:]
            if depth and (pair := _PAIR.fullmatch(content)):
                open_tables[-1][_unquote(pair[1])] = _unquote(pair[2])
            elif opens := _OPENS.fullmatch(content):
                keys = [_unquote(word) for word in _WORDS.findall(opens[1])]
                open_tables.append({})
                if depth:
                    open_tables[-2].update(dict.fromkeys(keys, open_tables[-1]))
                else:
                    records.append({"fields": open_tables[0], "descriptors": keys, "line": number})
            else:
                raise ValueError
        except ValueError:
            problem = f"{name} is not a Yarn lockfile: see line {number}."
            raise CodegenieError(problem, REMEDY) from None
    return [record.pop("fields") | record for record in records]


def _unquote(word: str) -> str:
    if word[0] != '"':
        return word
    return str(json.loads(word)) if "\\" in word else word[1:-1]


@dataclass(frozen=True, kw_only=True)
class YarnLockfile(Lockfile):
    berry: bool
    entries: Sequence[tuple[YarnEntry, LockedPackage]]
    """What the file says, each record with the package that it stands for."""
    recorded: Mapping[str, YarnEntry]
    """Berry's record of each workspace, by folder."""


def declared(manifest: Manifest, *, berry: bool) -> dict[str, tuple[str, EdgeKind]]:
    """What Yarn installs for a manifest. Of two ranges for one name, Berry takes the dev one."""
    sections: tuple[tuple[str, EdgeKind], ...] = (
        ("devDependencies", "dev"),
        ("dependencies", "prod"),
        ("optionalDependencies", "optional"),
    )
    preferred = manifest.strings("devDependencies") if berry else {}
    return {
        name: (preferred.get(name, spec), kind)
        for section, kind in sections
        for name, spec in manifest.strings(section).items()
        if name != "//"
    }
