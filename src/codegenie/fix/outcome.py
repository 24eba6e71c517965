"""From where the loop ended to a FixResult: which findings are gone, and why the rest remain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from codegenie.advisories.advisory import ScanFinding
from codegenie.fix.broken import signals_of
from codegenie.fix.draft import subject_of
from codegenie.fix.loop import Loop
from codegenie.fix.result import FixResult, Rejection, RemainingFinding
from codegenie.plugins.upgrades import Obstacle, Subject, Upgrade
from codegenie.scan.findings import ScanFilter

ELSEWHERE = "other_lockfile"
_GAVE_UP = Obstacle("gate_failed", "The gate rejected every upgrade that was tried for it.")


def outcome(
    loop: Loop, only: ScanFilter, stopped: Obstacle | None = None, *, plan: bool = True
) -> FixResult:
    """The result, but for what it says of the branch. Without `plan`, no registry is asked."""
    before = list(filter(only.keeps, loop.scan(loop.base).findings))
    after, whole = loop.scan(loop.current), loop.scan_tree(loop.current)
    obstacles: dict[ScanFinding, Obstacle] = {}
    for drafter in loop.drafters.values() if plan else ():
        obstacles |= drafter.plan(loop.current).obstacles
    remaining = []
    tried: dict[tuple[str, Subject], list[Rejection]] = {}
    for finding in filter(only.keeps, after.findings):
        if own := loop.drafters.get(finding.ecosystem):
            subject = subject_of(finding)
            rejections = tried[own.ecosystem, subject] = own.tried(subject)
            why = _obstacle(finding, rejections, obstacles.get(finding), stopped)
        else:
            message = f"No plugin upgrades {finding.ecosystem} packages. Upgrade it by hand."
            why = Obstacle("no_upgrader", message)
        remaining.append(RemainingFinding(finding, why.reason, why.message))
    own_findings = set(after.findings)
    others = (finding for finding in whole.findings if finding not in own_findings)
    remaining += map(_elsewhere, filter(only.keeps, others))
    return FixResult(
        base=loop.base.commit,
        branch=None,
        commit=None,
        changed=False,
        dry_run=False,
        upgrades=tuple(_with_evidence(upgrade, loop) for upgrade in loop.kept),
        fixed=tuple(_gone(before, after.findings, loop.kept)),
        remaining=tuple(remaining),
        rejected=tuple(rejection for rejections in tried.values() for rejection in rejections),
        gate=loop.gate,
        stopped=stopped,
        ignored=whole.ignored,
        unscanned=whole.unscanned,
        advisories=whole.advisories,
        notes=whole.notes,
        lockfiles=whole.lockfiles,
        unchecked=tuple(filter(only.minds, whole.unchecked)),
    )


def _with_evidence(upgrade: Upgrade, loop: Loop) -> Upgrade:
    drafter = loop.drafters.get(upgrade.ecosystem)
    if drafter is None or loop.gate is None:
        return upgrade
    return replace(upgrade, evidence=drafter.planner.evidence(upgrade, signals_of(loop.gate)))


def _elsewhere(finding: ScanFinding) -> RemainingFinding:
    message = (
        f"It is in {finding.path}, and `fix` changes only each project's main lockfile, and no "
        "example or fixture. Run `fix` in that folder if it is a project of its own. If the file "
        "is not in use, delete it or list it in scan.exclude."
    )
    return RemainingFinding(finding, ELSEWHERE, message)


def _obstacle(
    finding: ScanFinding, tried: list[Rejection], planned: Obstacle | None, stopped: Obstacle | None
) -> Obstacle:
    tried = [rejection for rejection in tried if finding.advisory in rejection.upgrade.advisories]
    if not tried or (stopped and not planned):
        return planned or stopped or _GAVE_UP
    first = next((rejection for rejection in tried if rejection.gate), tried[0])
    message = f"Tried {first.upgrade}, but {first.obstacle.message}"
    return Obstacle(first.obstacle.reason, message.removesuffix(".") + ".")


def _gone(
    before: Sequence[ScanFinding], after: Sequence[ScanFinding], upgrades: Sequence[Upgrade]
) -> Iterator[ScanFinding]:
    """A finding that only went along to another version is not gone."""
    old = {(_flaw(finding), finding.version) for finding in before}
    moves = {(move.package, move.old, move.new) for upgrade in upgrades for move in upgrade.moves}
    for finding in before:
        if not any(
            left.version == finding.version
            or (left.package, finding.version, left.version) in moves
            or (_flaw(left), left.version) not in old
            for left in after
            if _flaw(left) == _flaw(finding)
        ):
            yield finding


def _flaw(finding: ScanFinding) -> tuple[str, str, str]:
    return finding.ecosystem, finding.package, finding.advisory
