"""The records of pnpm-lock.yaml, checked."""

import re

import msgspec

from codegenie import CodegenieError
from codegenie.ext import one_line
from codegenie_node.ext import parse_yaml_mapping

LOCKFILE = "pnpm-lock.yaml"
REMEDY = "Restore it from git, or run `pnpm install` to write it again."
_VERSIONS = ("5", "6", "7", "9")
_VERSION = re.compile(r"""^lockfileVersion: *["']?(\d+)""", re.MULTILINE)
_KEY = re.compile(r"""  (?:\? )?(?:'([^']*)'|"([^"]*)"|(\S.*?))(?::(?: .*)?)?""")


class Pinned(msgspec.Struct):
    specifier: str = ""
    version: str = ""


class Importer(msgspec.Struct, rename="camel"):
    """Version 5 keeps the specifiers apart from the versions."""

    specifiers: dict[str, str] = {}
    dependencies: dict[str, Pinned | str] = {}
    optional_dependencies: dict[str, Pinned | str] = {}
    dev_dependencies: dict[str, Pinned | str] = {}


class Resolution(msgspec.Struct):
    type: str | None = None
    integrity: str | None = None
    tarball: str | None = None
    directory: str | None = None
    repo: str | None = None
    commit: str = ""


class PnpmEntry(msgspec.Struct, rename="camel"):
    """A value of `packages` or of `snapshots`."""

    resolution: Resolution | None = None
    name: str | None = None
    version: str | None = None
    dependencies: dict[str, str] = {}
    optional_dependencies: dict[str, str] = {}
    peer_dependencies: dict[str, str] = {}
    engines: object = None


class PnpmDocument(Importer, rename="camel"):
    """Before version 9, a project with no workspaces is its own only importer."""

    importers: dict[str, Importer] | None = None
    packages: dict[str, PnpmEntry] = {}
    snapshots: dict[str, PnpmEntry] = {}
    overrides: dict[str, str] = {}
    catalogs: dict[str, dict[str, Pinned]] = {}
    patched_dependencies: dict[str, dict[str, str] | str] = {}
    settings: dict[str, str] = {}
    ignored_optional_dependencies: list[str] = []
    pnpmfile_checksum: str | None = None


def format_version(text: str) -> int | None:
    """The major number of `lockfileVersion`, without parsing the file."""
    match = _VERSION.search(text)
    return int(match[1][:9]) if match else None


def read_document(text: str, name: str) -> tuple[int, PnpmDocument]:
    """The format's major version, and the last document. One before it locks pnpm's own tools."""
    data = parse_yaml_mapping(text, name)
    version = data.get("lockfileVersion", None if data else str(format_version(text) or "") or None)
    if not isinstance(version, str):
        raise CodegenieError(f"{name} is not a pnpm lockfile.", REMEDY)
    major = version.partition(".")[0]
    if major not in _VERSIONS:
        raise CodegenieError(
            f"{name} has lockfileVersion {one_line(version, 20)}; codegenie reads 5 to 9.",
            "Upgrade codegenie, or write the file again with pnpm 7 or later.",
        )
    try:
        return int(major), msgspec.convert({k: v for k, v in data.items() if v != ""}, PnpmDocument)
    except msgspec.ValidationError as error:
        raise CodegenieError(f"{name} is not a pnpm lockfile: {error}.", REMEDY) from None


def package_lines(text: str) -> dict[str, int]:
    """The line of each key of `packages`."""
    lines, inside = {}, False
    for number, line in enumerate(text.split("\n"), 1):
        if line[:1] not in ("", " ", "#"):
            inside = line.startswith("packages:")
        elif inside and (match := _KEY.fullmatch(line)):
            lines[match[1] or match[2] or match[3]] = number
    return lines
