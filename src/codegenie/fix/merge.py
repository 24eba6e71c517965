"""One FixResult for all the projects of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from codegenie.errors import CodegenieError
from codegenie.fix.outcome import ELSEWHERE, outcome
from codegenie.fix.project import ProjectFix
from codegenie.fix.projects import Projects
from codegenie.fix.result import FixResult, RemainingFinding
from codegenie.gate.projects import combine
from codegenie.gate.result import VerifyResult
from codegenie.plugins.upgrades import Obstacle
from codegenie.text import one_line


def merged(projects: Projects) -> FixResult:
    """They must all be at the same commit."""
    results = [_own_result(project, projects) for project in projects.opened]
    own = [left for result in results for left in result.remaining if left.reason != ELSEWHERE]
    ignored = {ignored.finding: ignored for ignored in results[0].ignored}
    for project in (project for project in projects.opened if project.folder):
        excused = project.loop.scan(project.loop.current).ignored
        ignored |= {entry.finding: entry for entry in excused}
    known = {*ignored, *(left.finding for left in own)}
    stops = [result.stopped for result in results if result.stopped]
    for left in (left for left in results[0].remaining if left.finding not in known):
        folder = projects.owner(left.finding.path)
        if folder in projects.unopened:
            stops.append(why := _placed(folder, _obstacle(projects.unopened[folder])))
            own.append(RemainingFinding(left.finding, why.reason, why.message))
        else:
            own.append(left)
    message = " ".join(dict.fromkeys(stop.message for stop in stops))
    return replace(
        results[0],
        upgrades=tuple(upgrade for result in results for upgrade in result.upgrades),
        fixed=tuple(finding for result in results for finding in result.fixed),
        remaining=tuple(own),
        rejected=tuple(rejection for result in results for rejection in result.rejected),
        gate=_gate(projects.opened),
        stopped=Obstacle(stops[0].reason, message) if stops else None,
        ignored=tuple(ignored.values()),
    )


def _own_result(project: ProjectFix, projects: Projects) -> FixResult:
    stopped = _obstacle(project.error) if project.error else project.stopped
    result = outcome(project.loop, projects.only, stopped, plan=project.error is None)
    if not (folder := project.folder):
        return result
    note = f"In {project.name}."
    return replace(
        result,
        upgrades=tuple(replace(done, notes=(note, *done.notes)) for done in result.upgrades),
        remaining=tuple(_all_placed(folder, result.remaining)),
        stopped=stopped and _placed(folder, stopped),
    )


def _all_placed(folder: str, remaining: Sequence[RemainingFinding]) -> Iterator[RemainingFinding]:
    for left in remaining:
        placed = _placed(folder, Obstacle(left.reason, left.message))
        yield left if left.reason == ELSEWHERE else replace(left, message=placed.message)


def _placed(folder: str, obstacle: Obstacle) -> Obstacle:
    message = f"In {folder.rstrip('/')}: {obstacle.message}"
    return replace(obstacle, message=message) if folder else obstacle


def _obstacle(error: CodegenieError) -> Obstacle:
    return Obstacle("inconclusive", one_line(str(error), 1000))


def _gate(projects: Sequence[ProjectFix]) -> VerifyResult | None:
    """That of each project on the branch. With no branch, those that stopped the work."""
    head = projects[0].loop.current.commit
    gates = {p.name: replace(p.loop.gate, head=head) for p in projects if p.loop.gate}
    gates = gates or {p.name: p.last_gate for p in projects if p.last_gate}
    return combine(gates, root_counts=True) if gates.keys() - {"."} else gates.get(".")
