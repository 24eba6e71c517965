"""The top of the page, which is worked out here so that it reads without a script."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codegenie.report.history import Changes, Point
from codegenie.report.page.rows import Repository, Row
from codegenie.report.page.steps import count, repositories_in_words
from codegenie.report.standing import STATES, State
from codegenie.report.wording import WORST_FIRST

CHARTED_RUNS = 30
_FEWEST_SLOTS = 10


class Tally(NamedTuple):
    findings: int
    repositories: int
    production: int
    severe: int
    fixed: int


def tally(rows: Sequence[Row]) -> Tally:
    production = sum(row.finding.production for row in rows)
    severe = sum(row.finding.severity in ("critical", "high") for row in rows)
    fixed = sum(row.status == "fixed" for row in rows)
    return Tally(len(rows), len({row.repository for row in rows}), production, severe, fixed)


class Bar(NamedTuple):
    """One run on the chart, in hundredths of the chart's width and height."""

    point: Point
    x: float
    width: float
    parts: list[tuple[str, float, float]]
    """Each a severity, its top and its height."""

    @property
    def total(self) -> int:
        return sum(self.point.findings.values())


class Overview:
    def __init__(self, repositories: Sequence[Repository], changes: Changes, fixes: bool) -> None:
        every = [row for repository in repositories for row in repository.rows]
        rows = [row for row in every if row.counts]
        self.total = tally(rows)
        self.exploited = tally([row for row in rows if row.finding.known_exploited])
        checked = (row for row in rows if row.status != "unconfirmed")
        self.exploitation_unknown = sum(row.finding.known_exploited is None for row in checked)
        by_severity = {s: [row for row in rows if row.finding.severity == s] for s in WORST_FIRST}
        self.severities = {s: tally(own) for s, own in by_severity.items() if own or s != "unknown"}
        self.statuses = Counter(row.status for row in every)
        self.branches = len({row.repository for row in rows if row.status == "fixed"})
        self.new = sum(row.is_new for row in rows)
        self.left = tally([row for row in rows if row.status != "fixed"])
        self.unread = [repository for repository in repositories if repository.is_unread]
        self.not_checked = any(r.standing.state == "not_checked" for r in repositories)
        standings = (repository.standing for repository in repositories)
        self.clean_with_gaps = sum(state == "clean" and bool(gap) for state, gap in standings)
        self.states = _states(repositories, fixes)
        self.cautions = list(_cautions(changes))
        self.bars = _bars(changes.trend[-CHARTED_RUNS:])


def _states(repositories: Sequence[Repository], fixes: bool) -> dict[State, int]:
    found = Counter(repository.standing.state for repository in repositories)
    always = ("not_checked", "clean", *(("blocked", "fixed") if fixes else ("exposed",)))
    return {state: found[state] for state in STATES if found[state] or state in always}


def _cautions(changes: Changes) -> Iterator[str]:
    """What moves the numbers, though nothing was fixed or went wrong."""
    counts = changes.counts
    if left := counts["left"]:
        yield f"{repositories_in_words(left)} left the list. That does not count as gone."
    if joined := counts["joined"]:
        yield f"{repositories_in_words(joined)} joined the list. All found there counts as new."
    if ignored := counts["ignored"]:
        yield f"{count(ignored, 'finding')} became ignored. That does not count as gone."
    if dropped := counts["dropped"]:
        yield f"{dropped:,} went with a deleted or excluded lockfile."
    if versions := counts["versions"]:
        way, why = ("rose", "more") if versions > 0 else ("fell", "fewer")
        yield f"The total also {way} by {abs(versions):,}: the same flaws, in {why} versions."
    if fewer := counts["fewer_records"]:
        yield f"The advisory data has {count(fewer, 'record')} fewer than last time."
    if changes.problem:
        yield changes.problem


def _bars(points: Sequence[Point]) -> list[Bar]:
    tallest = max((sum(point.findings.values()) for point in points), default=0)
    slot, bars = 100 / max(len(points), _FEWEST_SLOTS), []
    for place, point in enumerate(points):
        top, parts = 100.0, []
        for severity in WORST_FIRST:
            if found := next((n for s, n in point.findings.items() if s == severity), 0):
                top -= (height := 100 * found / max(1, tallest))
                parts.append((severity, round(top, 2), round(height, 2)))
        bars.append(Bar(point, round(place * slot, 2), round(slot * 0.8, 2), parts))
    return bars
