"""What the watcher of packages wrote. Project code could have written it too."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from codegenie.ext import read_within
from codegenie_node.testrun.scripts import LoadedScript

MAX_OBSERVED_BYTES = 256 * 1024 * 1024
ENVIRONMENT = "process.env"
Effect = Annotated[str, msgspec.Meta(pattern=r"^(argument [0-9]{1,4}|this|process\.env)$")]
_KEPT = re.compile(r"script-[0-9a-f]+")


class Container(msgspec.Struct, frozen=True):
    kind: Literal["array", "object", "instance", "error"]
    parts: "dict[str, Container | str | None]"
    cut: bool = False
    """It has more parts than these."""


Value = Container | str | None
"""A leaf is its text, in which a string has quotes. None is a part that is not known."""


class Place(msgspec.Struct, frozen=True, order=True):
    """Both count from 1. The column is 0 where it is not known."""

    file: str
    line: int
    column: int


class Read(msgspec.Struct, frozen=True):
    path: tuple[str, ...]
    how: Literal["read", "listed", "passed", "copied"]
    """By name, with the likes of `Object.keys`, by other code that got it, or for a spread."""
    place: Place


class Call(msgspec.Struct, frozen=True):
    package: str
    api: str
    """Such as `parse`, or `().format` for a method of what the module itself has returned."""
    input: str
    """A hash of the arguments, and of the calls that made the receiver."""
    place: Place
    ending: Literal["returned", "threw", "resolved", "rejected"]
    value: Value
    changed: dict[Effect, tuple[Value, Value]] = {}
    """Before and after the call: `argument 1` and so on, the fields of `this`, and ENVIRONMENT."""
    members: frozenset[str] | None = None
    """All the names that `this` had afterwards, where they are known."""
    message: str = ""
    reads: tuple[Read, ...] = ()
    files: tuple[str, ...] = ()
    """The project's files and folders that were read in the meantime."""
    chance: bool = False

    @property
    def failed(self) -> bool:
        return self.ending in ("threw", "rejected")


class Coverage(msgspec.Struct, frozen=True):
    file: str
    kept: str
    ranges: tuple[tuple[int, int, bool], ...]

    def ran(self, offset: int) -> bool:
        around = [(end - start, ran) for start, end, ran in self.ranges if start <= offset < end]
        return bool(around) and min(around)[1]


class Part(msgspec.Struct, frozen=True):
    """What one process saw, or one test file where a process runs several."""

    scripts: tuple[Coverage, ...] = ()
    calls: tuple[Call, ...] = ()
    loaded: frozenset[str] = frozenset()
    """Each as `name@version`, like `called`."""
    called: frozenset[str] = frozenset()
    mocked: frozenset[str] = frozenset()
    methods: frozenset[str] = frozenset()
    """Of the objects that packages have made, the methods whose calls are recorded."""

    def has_real(self, package: str) -> bool:
        """Otherwise a mock has taken its place."""
        return any(release.rpartition("@")[0] == package for release in self.loaded)


class _Kept(msgspec.Struct):
    text: str
    map: str = ""
    folder: str = ""
    root: str = ""


@dataclass
class Observed:
    parts: list[tuple[Path, Part]] = field(default_factory=list)
    _scripts: dict[str, LoadedScript | None] = field(default_factory=dict)

    def script(self, folder: Path, coverage: Coverage) -> LoadedScript | None:
        if coverage.kept not in self._scripts:
            self._scripts[coverage.kept] = None
            with suppress(OSError, ValueError, msgspec.DecodeError):
                if _KEPT.fullmatch(coverage.kept):
                    data = read_within(folder, folder / coverage.kept, MAX_OBSERVED_BYTES)
                    kept = msgspec.json.decode(data or b"", type=_Kept)
                    script = LoadedScript(
                        coverage.file, kept.text, kept.map, kept.folder, kept.root
                    )
                    self._scripts[coverage.kept] = script
        return self._scripts[coverage.kept]


def read_observed(folders: Iterable[Path]) -> Observed:
    return Observed([(folder, part) for folder in folders for part in _parts(folder)])


def _parts(folder: Path) -> Iterator[Part]:
    room = MAX_OBSERVED_BYTES
    for path in sorted(folder.glob("part-*")):
        # A process may have been killed as it wrote.
        with suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
            data = read_within(folder, path, room) or b""
            room -= len(data)
            yield msgspec.json.decode(data, type=Part)
