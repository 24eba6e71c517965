"""How far the tests exercised each package that moved, read from a signal's `details`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from codegenie.gate.result import VerifyResult


class Site(msgspec.Struct, frozen=True):
    path: str
    line: int


class MovedPackage(msgspec.Struct, rename={"old": "from", "new": "to"}):
    package: str
    old: str
    new: str
    evidence: str
    sites: int
    sites_run: int
    sites_not_run: Sequence[Site] = ()
    direct: bool = True


class _Gap(msgspec.Struct):
    reason: str


class Exercise(msgspec.Struct):
    packages: Sequence[MovedPackage] | None = None
    not_checked: Sequence[_Gap] = ()
    projects: "dict[str, Exercise]" = {}


def exercise_of(result: VerifyResult) -> Iterator[tuple[str, Exercise]]:
    """With each project's folder, which is "." for the one that was judged."""
    for check in result.signals:
        # Another plugin's signal may mean something else by these keys.
        with suppress(msgspec.ValidationError):
            whole = msgspec.convert(check.signal.details, Exercise)
            for folder, own in (whole.projects or {".": whole}).items():
                if own.packages is not None:
                    yield folder, own


def moved_packages(result: VerifyResult) -> list[MovedPackage]:
    return [package for _, own in exercise_of(result) for package in own.packages or ()]
