"""Which failures are new, and which tests no longer run."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from codegenie import Change
from codegenie_node.testrun.results import Case

K = TypeVar("K")
Identity = tuple[str, tuple[str, ...]]


def identity(case: Case) -> Identity:
    return case.file, case.titles


class FileMoves:
    """What a patch does to test files. A compiled one shares the fate of its source."""

    def __init__(self, changes: Sequence[Change], committed: Container[str]) -> None:
        """`committed` has the paths of both sides."""
        self._committed = committed
        self._moves = {change.old: change.new for change in changes if change.old}
        self._touched = {path for c in changes for path in (c.old, c.new) if path}
        self._touched_stems = {_stem(path) for path in self._touched}

    def touched(self, path: str) -> bool:
        if path in self._committed:
            return path in self._touched
        return _stem(path) in self._touched_stems

    def at_head(self, cases: Iterable[Case], head: Sequence[Case]) -> list[Case]:
        """The base's cases, each under the name that its file has at the head."""
        ran = {case.file for case in head}
        compiled = {_stem(path): path for path in sorted(ran) if path not in self._committed}
        stems = {_stem(old): _stem(new) for old, new in self._moves.items() if new}

        def moved(path: str) -> str:
            if path in self._committed or path in ran:
                return self._moves.get(path) or path
            return compiled.get(stems.get(_stem(path), "/"), path)

        return [replace(case, file=moved(case.file)) for case in cases]


class Failures(NamedTuple):
    new: list[Case]
    old: list[Case]


def sort_failures(base: Sequence[Case], head: Sequence[Case], files: FileMoves) -> Failures:
    """Pair each failure at the head with at most one at the base."""
    before, after = _grouped(base, identity), _grouped(head, identity)
    failures = Failures([], [])
    # A failing test that the patch moves to another file is still the same test.
    moved = Counter(
        (case.titles, case.cause)
        for case in base
        if case.status == "failed" and identity(case) not in after and files.touched(case.file)
    )
    for key, cases in after.items():
        earlier = before.get(key, [])
        by_place = len(earlier) == len(cases)
        causes = Counter((c.titles, c.cause) for c in earlier if c.status == "failed")
        for place, case in enumerate(cases):
            if case.status != "failed":
                continue
            if by_place and not case.suite:
                known = earlier[place].status == "failed"
            elif by_place and not files.touched(case.file):
                known = _same_fault(earlier[place], case)
            else:
                pool = moved if not earlier and case.titles and files.touched(case.file) else causes
                known = pool[case.titles, case.cause] > 0
                pool[case.titles, case.cause] -= 1
            (failures.old if known else failures.new).append(case)
    return failures


def lost_tests(
    base: Sequence[Case],
    head: Sequence[Case],
    files: FileMoves,
    still_written: Callable[[Case], bool],
    *,
    died: bool,
) -> list[Case]:
    """Tests that passed at the base and did not run at the head, though nobody took them out."""
    after = _grouped(head, lambda case: case.file)
    reported = {case.titles for case in head}
    lost = []
    for file, cases in _grouped(base, lambda case: case.file).items():
        ran = Counter(case.titles for case in after.get(file, []) if _ran(case))
        # Titles may be made from data, so other titles in the same number are no loss.
        if ran.total() >= sum(map(_ran, cases)):
            continue
        missing = []
        for case in filter(_ran, cases):
            ran[case.titles] -= 1
            if ran[case.titles] < 0 and case.status == "passed":
                missing.append(case)
        if not files.touched(file):
            lost += missing
        elif died or file not in after or any(c.suite for c in after[file]):
            lost += [c for c in missing if c.titles not in reported and still_written(c)]
    return lost


def _same_fault(old: Case, new: Case) -> bool:
    """A file of plain assertions stops at the first that fails, so which one it is matters."""
    return (old.status, old.cause, old.line) == (new.status, new.cause, new.line)


def _ran(case: Case) -> bool:
    return case.status == "passed" or (case.status == "failed" and not case.suite)


def _grouped(cases: Iterable[Case], key: Callable[[Case], K]) -> dict[K, list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[key(case)].append(case)
    return dict(groups)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
