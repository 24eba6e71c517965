"""What a rule is given, and what it gives back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from codegenie_node.managers.protocol import ReleaseAge
from codegenie_node.managers.registry import Release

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
    replaces: Release | None
    """The highest of those that the base locks."""
    direct: bool
    now: float
    ages: Sequence[ReleaseAge]
    """Those that the project has."""

    def has_stood(self, release: Release, seconds: float = MONTH_S) -> bool:
        """Whether it is known to have been on the registry for so long."""
        return release.published is not None and release.published <= self.now - seconds

    def is_fresh(self, release: Release) -> bool:
        return release.published is not None and not self.has_stood(release)
