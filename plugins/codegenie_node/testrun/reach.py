"""How much of a suite ran. A test that never got going is no old failure: it checked nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from codegenie import Snapshot
from codegenie.ext import one_line, plural
from codegenie_node.testrun.causes import first_error, is_assertion, lacks_something
from codegenie_node.testrun.results import Case

_WRITTEN_TEST = re.compile(rb"(?<![\w.$])(?:it|test|specify)(?:\.(?:concurrent|each))?\s*[(`]")
_EMPTY_FILE = re.compile(r"must contain at least one test|No test (suite )?found in")
_HOOK = re.compile(r"for a hook|[Hh]ook timed out")


@dataclass(frozen=True, kw_only=True)
class Reach:
    files: int
    unloaded: Sequence[str]
    """The files in which no test got going."""
    passed: int
    failed: int
    """Without those in `not_run`, as is `skipped`."""
    skipped: int
    not_run: int
    """Partly an estimate, since a file that does not load names no tests."""
    causes: Sequence[Case]

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.skipped + self.not_run

    @property
    def is_too_small(self) -> bool:
        return 3 * self.not_run >= self.total > 0 or 2 * len(self.unloaded) > self.files

    @property
    def gap(self) -> str:
        tests = f"about {self.not_run} of {plural(self.total, 'test')}"
        if not self.unloaded:
            return f"{tests} could not run"
        return f"{len(self.unloaded)} of {plural(self.files, 'test file')} could not run ({tests})"

    @property
    def first_cause(self) -> str:
        case = self.causes[0]
        error = first_error(case.error) or one_line(case.error, 160)
        return ": ".join(filter(None, [one_line(case.file), error]))

    @property
    def limit(self) -> tuple[Literal["high", "medium", "low"], str]:
        """The confidence that a pass deserves, and why."""
        rest = "fail at the base too" if self.failed >= self.skipped else "are skipped"
        few = f"only {self.passed} of {self.total} tests pass, and others {rest}"
        if 2 * self.passed < self.total:
            return "low", few
        if self.not_run:
            return "medium", self.gap
        return ("medium", few) if 5 * self.passed < 4 * self.total else ("high", "")


def reach_of(cases: Sequence[Case], old: Sequence[Case], snapshot: Snapshot) -> Reach:
    """`old` are those of the `cases` that fail at the base too."""
    by_file: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        if not (case.suite and _EMPTY_FILE.search(case.error)):
            by_file[case.file].append(case)
    known = set(old)
    causes: list[Case] = []
    ran: list[Case] = []
    unloaded, not_run = [], 0
    for file, own in sorted(by_file.items()):
        stoppers = _stoppers(own, known)
        tests = [case for case in own if not case.suite]
        left = [case for case in tests if not _is_stopped(case, stoppers)]
        causes += stoppers
        ran += left
        if stoppers and not left:
            unloaded.append(file)
        elif stoppers:
            # Mocha names none of the tests behind a hook that fails.
            unnamed = (
                written_tests(snapshot, file) - len(tests) if any(c.suite for c in stoppers) else 0
            )
            not_run += len(tests) - len(left) + max(unnamed, 0)
    usual = max(1, len(ran) // max(1, len(by_file) - len(unloaded)))
    for file in unloaded:
        named = sum(not case.suite for case in by_file[file])
        not_run += max(named, written_tests(snapshot, file)) or usual
    statuses = [case.status for case in ran]
    return Reach(
        files=len(by_file),
        unloaded=unloaded,
        passed=statuses.count("passed"),
        failed=statuses.count("failed"),
        skipped=statuses.count("skipped"),
        not_run=not_run,
        causes=causes,
    )


def _stoppers(cases: Sequence[Case], old: set[Case]) -> list[Case]:
    """The failures in one file that came before a test could check anything."""
    failed = [case for case in cases if case in old and not is_assertion(case.error)]
    # Jest and node:test give a hook's error to each of the tests behind it.
    tried = [case for case in cases if case.status != "skipped"]
    alike = len(tried) == len(failed) > 1 and len({case.error for case in failed}) == 1
    stoppers = [
        case
        for case in failed
        if alike or case.suite or lacks_something(case.error) or _HOOK.search(case.error)
    ]
    return sorted(stoppers, key=lambda case: not case.suite)


def _is_stopped(test: Case, stoppers: Sequence[Case]) -> bool:
    return test.status != "passed" and any(
        test is other or (other.suite and test.titles[: len(other.titles)] == other.titles)
        for other in stoppers
    )


def written_tests(snapshot: Snapshot, file: str) -> int:
    return len(_WRITTEN_TEST.findall(snapshot.read(file))) if file in snapshot else 0
