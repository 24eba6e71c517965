"""A bench case, as it is kept on disk."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from codegenie.errors import CodegenieError
from codegenie.files import decode, read_within
from codegenie.text import one_line

SCHEMA_VERSION = 1
CASE_FILE = "case.toml"
MAX_CASE_BYTES = 64 * 1024 * 1024
_NOT_CONTENT = (".git", ".codegenie")


class CaseUpgrade(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    package: str
    old: str = msgspec.field(name="from")
    new: str = msgspec.field(name="to")
    advisory: str = ""
    changelog: str = ""
    """Sent as well as the package's own."""


class Expected(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    outcome: Literal["repaired", "rejected", "wrong"]
    attempts: tuple[str, ...] = ()
    """For each attempt, one of the reasons that it must end with."""

    def __post_init__(self) -> None:
        if self.outcome == "rejected" and not self.attempts:
            raise ValueError("A rejection needs `attempts`, with the reason for each")


class _CaseFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    schema_version: int
    upgrade: CaseUpgrade
    expect: Expected
    about: str = ""


@dataclass(frozen=True)
class BenchCase:
    folder: Path
    upgrade: CaseUpgrade
    expect: Expected

    @property
    def name(self) -> str:
        return one_line(self.folder.resolve().name)

    def files(self, part: str) -> dict[str, bytes]:
        """Those under the folder `part`, by their paths from it."""
        root, found, left = self.folder / part, {}, MAX_CASE_BYTES
        for parent, folders, names in os.walk(root):
            folders[:] = [name for name in folders if name not in _NOT_CONTENT]
            for path in (Path(parent, name) for name in names):
                content = _read(self.folder, path, left)
                found[path.relative_to(root).as_posix()] = content
                left -= len(content)
        return found


def load_cases(folder: Path) -> list[BenchCase]:
    """`folder` is one case, or has one in each of its folders."""
    if not folder.is_dir():
        raise CodegenieError(f"{folder} is not a folder.", "Pass a folder of bench cases.")
    if (folder / CASE_FILE).exists():
        return [_load(folder)]
    inner = sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] != ".")
    if not any((path / CASE_FILE).exists() for path in inner):
        raise CodegenieError(
            f"There is no bench case in {folder}.", f"A case is a folder with a {CASE_FILE}."
        )
    return [_load(path) for path in inner]


def _load(folder: Path) -> BenchCase:
    path = folder / CASE_FILE
    try:
        document = tomllib.loads(decode(_read(folder, path, MAX_CASE_BYTES)))
        if (version := document.get("schema_version", SCHEMA_VERSION)) != SCHEMA_VERSION:
            raise ValueError(f"its schema_version is {version}, and not {SCHEMA_VERSION}")
        read = msgspec.convert(document, _CaseFile)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise CodegenieError(f"{path} is not a case: {one_line(str(error))}.") from None
    for part in ("project", "upgrade"):
        if not (folder / part).is_dir():
            raise CodegenieError(f"The case {folder} has no folder {part}/.")
    return BenchCase(folder, read.upgrade, read.expect)


def _read(folder: Path, path: Path, limit: int) -> bytes:
    content = read_within(folder, path, limit)
    if content is None:
        raise CodegenieError(
            f"{path} is missing, leads out of its case, or takes the case over "
            f"{MAX_CASE_BYTES >> 20} MiB.",
            "Keep only the project's own files in a case, with nothing installed.",
        )
    return content
