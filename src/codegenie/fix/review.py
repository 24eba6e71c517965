"""What a reviewer needs besides the verdict: changelogs, and the lines that no test ran."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from codegenie.gate.exercise import moved_packages
from codegenie.gate.result import VerifyResult
from codegenie.git import Snapshot
from codegenie.plugins.context import RunContext
from codegenie.plugins.hooks import ChangelogSource
from codegenie.plugins.review import Changelog
from codegenie.plugins.scopes import projects_at
from codegenie.plugins.upgrades import Upgrade
from codegenie.text import one_line

_MOST_LINES = 50
"""For one package."""


@dataclass(frozen=True)
class SourceLine:
    path: str
    """From the repository's root."""
    line: int
    text: str


@dataclass(frozen=True)
class Review:
    changelogs: tuple[Changelog, ...] = ()
    lines: tuple[SourceLine, ...] = ()

    def __add__(self, other: "Review") -> "Review":
        return Review(self.changelogs + other.changelogs, self.lines + other.lines)


def review_of(
    context: RunContext, head: Snapshot, upgrades: Sequence[Upgrade], gate: VerifyResult | None
) -> Review:
    """For one project's part of the branch. With no `gate`, nothing is downloaded."""
    if gate is None or not upgrades:
        return Review()
    moves = list(dict.fromkeys(move for upgrade in upgrades for move in upgrade.moves))
    sources = [s for project in projects_at(head) for s in project.providers(ChangelogSource)]
    changelogs = [log for source in sources for log in source.changelogs(context, head, moves)]
    return Review(tuple(changelogs), tuple(_lines(head, gate)))


def _lines(head: Snapshot, gate: VerifyResult) -> Iterator[SourceLine]:
    sites = (site for moved in moved_packages(gate) for site in moved.sites_not_run[:_MOST_LINES])
    root = head.repository_path("")
    text = cache(lambda path: head.text_or_none(posixpath.relpath(f"/{path}", f"/{root}")) or "")
    for site in dict.fromkeys(sites):
        for line in text(site.path).split("\n")[site.line - 1 : site.line]:
            yield SourceLine(site.path, site.line, one_line(line, 200))
