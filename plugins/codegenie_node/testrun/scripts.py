"""A script as V8 ran it, and the way between its positions and those of the project's sources."""

import posixpath
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_VALUES = {digit: value for value, digit in enumerate(_DIGITS)}
_LINE_END = re.compile("\r\n|[\n\r\u2028\u2029]")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
# What Jest and Vitest put before the first line, and leave out of their maps.
_WRAPPER = re.compile(
    r"""\(\{"Object\.<anonymous>":function\([^)]*\)\{|'use strict';async \([^)]*\)=>\{\{"""
)


class _SourceMap(msgspec.Struct, rename="camel"):
    sources: list[str | None]
    mappings: str
    source_root: str | None = None


class Segment(NamedTuple):
    offset: int
    source: str
    line: int
    column: int
    """From 0, while the line counts from 1."""


@dataclass(frozen=True)
class ScriptText:
    """Its offsets are those of V8."""

    file: str
    source: str

    @cached_property
    def text(self) -> str:
        """With one character for each UTF-16 unit."""
        return _ASTRAL.sub("??", self.source)

    @cached_property
    def starts(self) -> list[int]:
        return [0, *(found.end() for found in _LINE_END.finditer(self.text))]


@dataclass(frozen=True)
class LoadedScript(ScriptText):
    source_map: str
    map_folder: str
    """An absolute path, like `project`."""
    project: str

    @cached_property
    def _map(self) -> _SourceMap | None:
        with suppress(ValueError, msgspec.DecodeError):
            return msgspec.json.decode(self.source_map, type=_SourceMap)
        return None

    @cached_property
    def sources(self) -> list[str]:
        """The files that its map names, from the project's folder."""
        if self._map is None:
            return []
        root = self._map.source_root or ""
        return [self._from_project(posixpath.join(root, name or "")) for name in self._map.sources]

    def _from_project(self, name: str) -> str:
        name = unquote(name.removeprefix("file://")) if name.startswith("file://") else name
        if name.startswith(f"{self.project}/"):
            return posixpath.relpath(name, self.project)
        # A transform in memory names its one source from wherever it likes.
        if (
            self._map
            and len(self._map.sources) == 1
            and f"/{self.file}".endswith(f"/{name.lstrip('/')}")
        ):
            return self.file
        return posixpath.relpath(posixpath.join(self.map_folder, name), self.project or "/")

    @cached_property
    def _segments(self) -> list[Segment]:
        with suppress(KeyError, IndexError):
            return sorted(self._decode(self._map.mappings if self._map else ""))
        return []

    def _decode(self, mappings: str) -> Iterator[Segment]:
        source = line = column = 0
        wrapper = _WRAPPER.match(self.text)
        for number, (start, group) in enumerate(
            zip(self.starts, mappings.split(";"), strict=False)
        ):
            fields = [_numbers(segment) for segment in group.split(",") if segment]
            first = wrapper.end() if wrapper and number == 0 else start
            for shift, steps in zip(accumulate(steps[0] for steps in fields), fields, strict=True):
                if len(steps) >= 4:
                    source, line, column = source + steps[1], line + steps[2], column + steps[3]
                    yield Segment(first + shift, self.sources[source], line + 1, column)

    @cached_property
    def _by_line(self) -> dict[tuple[str, int], list[Segment]]:
        lines = defaultdict(list)
        for segment in self._segments:
            lines[segment.source, segment.line].append(segment)
        return lines

    def mapped_offsets(self, source: str, line: int, column: int) -> list[int]:
        """Where the code from that place of a source has gone."""
        before = [
            found for found in self._by_line.get((source, line), ()) if found.column <= column
        ]
        nearest = max((found.column for found in before), default=None)
        return [found.offset for found in before if found.column == nearest]

    def mapped_origin(self, offset: int) -> Segment | None:
        index = bisect_right(self._segments, offset, key=lambda segment: segment.offset)
        return self._segments[index - 1] if index else None


def _numbers(segment: str) -> list[int]:
    numbers, value, shift = [], 0, 0
    for digit in map(_VALUES.__getitem__, segment):
        value, shift = value | (digit & 31) << shift, shift + 5
        if digit < 32:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return numbers
