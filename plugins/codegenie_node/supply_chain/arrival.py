"""What a rule is given, and what it gives back."""

import importlib
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from codegenie_node.managers.protocol import ReleaseAge
from codegenie_node.managers.registry import Release
from codegenie_node.supply_chain import RULES

DAY_S = 86_400
MONTH_S = 30 * DAY_S
"""Hijacked releases are mostly found and withdrawn within days."""


class Remark(NamedTuple):
    weight: Literal["fault", "doubt", "note", "unknown"]
    """A doubt lowers the confidence of a pass. `unknown` is a fact that the registry lacks."""
    text: str
    """What follows the release's name in a sentence."""


Remarks = Iterator[Remark]


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """A release that the head locks and the base does not."""

    release: Release
    earlier: Sequence[Release]
    """The package's lower versions, the lowest first."""
    locked: Container[str]
    """The package's versions at the base."""
    direct: bool
    now: float
    ages: Sequence[ReleaseAge] = ()
    """Those that the project has."""

    @property
    def replaces(self) -> Release | None:
        return next((old for old in reversed(self.earlier) if old.version in self.locked), None)

    def has_stood(self, release: Release, seconds: float = MONTH_S) -> bool:
        """Whether it is known to have been on the registry for so long."""
        return release.published is not None and release.published <= self.now - seconds

    def is_fresh(self, release: Release) -> bool:
        return release.published is not None and not self.has_stood(release)


def remarks_on(arrival: Arrival, rules: Iterable[str]) -> Iterator[tuple[str, Remark]]:
    """Each with its rule."""
    for rule in rules:
        module = importlib.import_module(f"{__package__}.{RULES[rule]}")
        yield from ((rule, remark) for remark in module.check(arrival))
