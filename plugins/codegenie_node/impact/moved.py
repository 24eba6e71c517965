"""Which locked packages a patch moves, and which of the project's imports lead to them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from codegenie_node.project.lockfile import Edge, LockedPackage, Lockfile
from codegenie_node.project.paths import is_within
from codegenie_node.project.semver import line_of, version_key
from codegenie_node.project.walk import reach

_Pair = tuple[str, str]
"""A key of the base's lockfile, and the key of what takes its place in the head's."""


@dataclass(frozen=True, order=True)
class Moved:
    name: str
    """In the registry."""
    before: str
    after: str
    direct: bool = field(default=False, compare=False)
    production: bool = field(default=True, compare=False)
    """More than `devDependencies` lead to it."""

    @property
    def is_major(self) -> bool:
        return line_of(self.before) != line_of(self.after)

    def __str__(self) -> str:
        return f"{self.name} {self.before} → {self.after}"


class Moves:
    def __init__(self, base: Lockfile, head: Lockfile) -> None:
        self.base, self.head = base, head
        direct = set(_direct_pairs(base, head))
        self._moves: dict[_Pair, Moved] = {}
        pairs = [p for p in _all_pairs(base, head, direct) if _differ(*self._packages(p))]
        named = {pair: _versions(*self._packages(pair)) for pair in pairs}
        directs = {named[pair] for pair in pairs if pair in direct}
        shipped = {named[pair] for pair in pairs if pair[1] in self.production}
        for pair, move in named.items():
            self._moves[pair] = Moved(*move, move in directs, move in shipped)
        self.packages = tuple(sorted(set(self._moves.values())))
        self.left = frozenset(_names(base) - _names(head))
        """The names that the head no longer locks."""
        self._beneath: dict[str, tuple[Moved, ...]] = {}

    @cached_property
    def production(self) -> set[str]:
        """Keys of the head's lockfile."""
        return production_keys(self.head)

    def imported(self, path: str, name: str) -> Moved | None:
        """The move of the package itself that this file gets when it imports `name`."""
        old, new = declared(self.base, path, name), declared(self.head, path, name)
        if old and new:
            return self._moves.get((old.target or "", new.target or ""))
        if new:
            return next((m for (_, key), m in self._moves.items() if key == new.target), None)
        return next((moved for moved in self.packages if moved.name == name), None)

    def reached(self, path: str, name: str) -> tuple[Moved, ...]:
        """That move, if there is one, and then those among all that the package depends on."""
        own, edge = self.imported(path, name), declared(self.head, path, name)
        key = (edge.target if edge else self._first_key.get(name)) or ""
        if key and key not in self._beneath:
            inside = reach([key], lambda k: _targets(self.head.packages[k])) - {key}
            found = {moved for (_, new), moved in self._moves.items() if new in inside}
            self._beneath[key] = tuple(sorted(found))
        return tuple(dict.fromkeys((*([own] if own else []), *self._beneath.get(key, ()))))

    def is_undeclared(self, path: str, name: str) -> bool:
        """Whether the base locks it, and no manifest of the head gives it to this file."""
        return name in self._base_names and declared(self.head, path, name) is None

    @cached_property
    def _base_names(self) -> set[str]:
        return _names(self.base)

    @cached_property
    def _first_key(self) -> dict[str, str]:
        return {package.name: key for key, package in reversed(list(self.head.packages.items()))}

    def _packages(self, pair: _Pair) -> tuple[LockedPackage, LockedPackage]:
        return self.base.packages[pair[0]], self.head.packages[pair[1]]


def declared(lockfile: Lockfile, path: str, name: str) -> Edge | None:
    """From the nearest manifest above the file that has it."""
    folders = sorted((f for f in lockfile.importers if is_within(path, f)), key=len, reverse=True)
    edges = (edge for folder in folders for edge in lockfile.importers[folder])
    return next((edge for edge in edges if edge.name == name and edge.target), None)


def production_keys(lockfile: Lockfile) -> set[str]:
    edges = (edge for edges in lockfile.importers.values() for edge in edges)
    starts = {edge.target for edge in edges if edge.target and edge.kind != "dev"}
    return reach(starts, lambda key: _targets(lockfile.packages[key]))


def _targets(package: LockedPackage) -> Iterator[str | None]:
    return (edge.target for edge in package.dependencies if edge.kind != "dev")


def _direct_pairs(base: Lockfile, head: Lockfile) -> Iterator[_Pair]:
    for folder, edges in head.importers.items():
        yield from _matched(base.importers.get(folder, ()), edges)


def _all_pairs(base: Lockfile, head: Lockfile, direct: set[_Pair]) -> list[_Pair]:
    """Both graphs are walked side by side. What that leaves over is paired by name."""

    def below(pair: _Pair) -> Iterator[_Pair]:
        return _matched(base.packages[pair[0]].dependencies, head.packages[pair[1]].dependencies)

    pairs = reach(direct, below)
    paired = {str(head.packages[new]) for _, new in pairs}
    old, new = _by_name(base), _by_name(head)
    for name in old.keys() & new.keys():
        if gone := old[name].keys() - new[name].keys():
            before = old[name][max(gone, key=version_key)]
            fresh = (new[name][version] for version in new[name].keys() - old[name].keys())
            pairs.update((before, key) for key in fresh if str(head.packages[key]) not in paired)
    return sorted(pairs)


def _matched(old: tuple[Edge, ...], new: tuple[Edge, ...]) -> Iterator[_Pair]:
    before = {edge.name: edge.target for edge in old if edge.target}
    return ((before[e.name], e.target) for e in new if e.target and e.name in before)


def _differ(old: LockedPackage, new: LockedPackage) -> bool:
    if "link" in (old.source, new.source):
        return False
    elsewhere = "registry" not in (old.source, new.source) and old.resolved != new.resolved
    return str(old) != str(new) or elsewhere


def _versions(old: LockedPackage, new: LockedPackage) -> tuple[str, str, str]:
    return new.name, old.version, new.version


def _by_name(lockfile: Lockfile) -> Mapping[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for key, package in lockfile.packages.items():
        found[package.name][package.version] = key
    return found


def _names(lockfile: Lockfile) -> set[str]:
    return {package.name for package in lockfile.packages.values() if package.source != "link"}
