"""The order of an ecosystem's versions, and those that an OSV record calls affected."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

Position = tuple[Any, ...]
"""A version's place in its ecosystem's order."""
BEFORE_ALL: Position = (0,)
Events = Iterable[Mapping[str, str]]


@dataclass(frozen=True)
class Ecosystem:
    name: str
    """As OSV names it."""
    parse_version: Callable[[str], Any]
    """Gives a hashable value that compares as the version does, or None for what is no version."""

    def position(self, version: str) -> Position | None:
        parsed = self.parse_version(version)
        return None if parsed is None else (1, parsed)


class Interval(NamedTuple):
    start: Position
    end: Position | None = None
    fixed: str | None = None
    """The end as the record writes it, if that is a fix; otherwise the end is affected too."""
    limit: Position | None = None

    def holds(self, version: Position) -> bool:
        if version < self.start or (self.limit and version >= self.limit):
            return False
        return self.end is None or (version < self.end if self.fixed else version <= self.end)


def intervals_of(
    ecosystem: Ecosystem, ranges: Iterable[Events], versions: Iterable[str]
) -> tuple[Interval, ...]:
    listed = (
        Interval(version, version) for version in map(ecosystem.position, versions) if version
    )
    return (*(interval for events in ranges for interval in _intervals(ecosystem, events)), *listed)


def _intervals(ecosystem: Ecosystem, events: Events) -> Iterator[Interval]:
    """Events come in any order. One that can't be read never narrows the range."""
    at: dict[Position, dict[str, str]] = defaultdict(dict)
    limits = []
    for kind, text in (item for event in events for item in event.items()):
        version = ecosystem.position(text)
        if kind == "introduced":
            at[BEFORE_ALL if text == "0" or version is None else version][kind] = text
        elif kind == "limit":
            limits.append(version)
        elif version and kind in ("fixed", "last_affected"):
            at[version][kind] = text
    limit = max(filter(None, limits)) if limits and all(limits) else None
    start = None
    for version, kinds in sorted(at.items()):
        opens, closes = "introduced" in kinds, bool(kinds.keys() - {"introduced"})
        # Where one version both opens and closes, it closes what is open, or else itself.
        if start is None and opens:
            start, opens = version, False
        if start and closes:
            fixed = None if "last_affected" in kinds else kinds["fixed"]
            yield Interval(start, version, fixed, limit)
            start = version if opens else None
    if start:
        yield Interval(start, limit=limit)
