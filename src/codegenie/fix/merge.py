"""One FixResult for all the projects of a run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.priority import urgency
from codegenie.errors import CodegenieError
from codegenie.fix.bundles import not_rebuilt
from codegenie.fix.draft import subject_of
from codegenie.fix.outcome import ELSEWHERE, outcome
from codegenie.fix.project import ProjectFix
from codegenie.fix.projects import Projects
from codegenie.fix.result import FixCommit, FixResult, GateRuns, RemainingFinding
from codegenie.fix.review import Review, review_of
from codegenie.gate.projects import combine
from codegenie.gate.result import VerifyResult
from codegenie.plugins.upgrades import Obstacle, Subject, Upgrade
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
    fixed = tuple(finding for result in results for finding in result.fixed)
    notes = (note for project in projects.opened for note in project.loop.notes)
    last = projects.opened[0].loop
    others = (f for f in last.scan_tree(last.current).findings if not projects.only.keeps(f))
    return replace(
        results[0],
        upgrades=_worst_first([done for result in results for done in result.upgrades], fixed),
        fixed=fixed,
        remaining=tuple(own),
        rejected=tuple(rejection for result in results for rejection in result.rejected),
        gate=_gate(projects.opened),
        stopped=Obstacle(stops[0].reason, message) if stops else None,
        ignored=tuple(ignored.values()),
        notes=(*results[0].notes, *dict.fromkeys(notes)),
        commits=_in_order([own for result in results for own in result.commits], projects),
        gate_runs=sum((result.gate_runs for result in results), GateRuns()),
        bundles=tuple(bundle for result in results for bundle in result.bundles),
        review=sum((result.review for result in results), Review()),
        filtered=sum(finding not in ignored for finding in others),
    )


def _worst_first(upgrades: Sequence[Upgrade], fixed: Sequence[ScanFinding]) -> tuple[Upgrade, ...]:
    def rank(upgrade: Upgrade) -> tuple[tuple[float, ...], Subject]:
        own = (urgency(finding) for finding in fixed if subject_of(finding) == upgrade.subject)
        return min(own, default=(math.inf,)), upgrade.subject

    return tuple(sorted(upgrades, key=rank))


def _in_order(commits: Sequence[FixCommit], projects: Projects) -> tuple[FixCommit, ...]:
    """A later run may have added to an earlier project."""
    if not commits or len(projects.opened) == 1:
        return tuple(commits)
    span = f"{projects.base.commit}..{projects.opened[0].loop.current.commit}"
    order = projects.repository.store.git.line("rev-list", "--reverse", span).split()
    return tuple(own for commit in order for own in commits if own.commit == commit)


def _own_result(project: ProjectFix, projects: Projects) -> FixResult:
    stopped = _obstacle(project.error) if project.error else project.stopped
    loop = project.loop
    result = outcome(loop, projects.only, stopped, plan=project.error is None)
    review = review_of(project.context, loop.current, result.upgrades, loop.gate)
    result = replace(result, review=review)
    if loop.has_upgrades and not loop.chores_are_done:
        result = replace(result, bundles=not_rebuilt(project.context, loop.current))
    if not (folder := project.folder):
        return result

    def placed(upgrades: Sequence[Upgrade]) -> tuple[Upgrade, ...]:
        return tuple(replace(done, notes=(f"In {project.name}.", *done.notes)) for done in upgrades)

    return replace(
        result,
        upgrades=placed(result.upgrades),
        commits=tuple(replace(own, upgrades=placed(own.upgrades)) for own in result.commits),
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
