"""From where the loop ended to a FixResult: which findings are gone, and why the rest remain."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from codegenie.advisories.advisory import ScanFinding
from codegenie.fix.clock import Clock, OutOfTime
from codegenie.fix.draft import LOW_CONFIDENCE, subject_of
from codegenie.fix.loop import Loop
from codegenie.fix.result import FixCommit, FixResult, Rejection, RemainingFinding
from codegenie.plugins.upgrades import Obstacle, Subject, Upgrade
from codegenie.scan.findings import ScanFilter

ELSEWHERE = "other_lockfile"
_GRACE_S = 5
"""Past the time limit, how long the registry has to say what holds the findings back."""
_GAVE_UP = Obstacle("gate_failed", "The gate rejected every upgrade that was tried for it.")


def outcome(
    loop: Loop, only: ScanFilter, stopped: Obstacle | None = None, *, plan: bool = True
) -> FixResult:
    """The result, but for what it says of the branch. Without `plan`, no registry is asked."""
    before = list(filter(only.keeps, loop.scan(loop.base).findings))
    after, whole = loop.scan(loop.current), loop.scan_tree(loop.current)
    obstacles: dict[ScanFinding, Obstacle] = {}
    is_late = stopped and loop.gates.clock.left_s <= 0
    with suppress(OutOfTime), Clock(_GRACE_S if is_late else None).enforced():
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
        remaining.append(
            RemainingFinding(finding, why.reason, why.message, why.blocker, why.step, why.chain)
        )
    own_findings = set(after.findings)
    others = (finding for finding in whole.findings if finding not in own_findings)
    remaining += map(_elsewhere, filter(only.keeps, others))
    commits = tuple(_with_evidence(commit, loop) for commit in loop.branch.commits)
    return FixResult(
        base=loop.base.commit,
        branch=None,
        commit=None,
        changed=False,
        dry_run=False,
        upgrades=tuple(loop.planned or (done for commit in commits for done in commit.upgrades)),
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
        graphs=whole.graphs,
        unchecked=tuple(filter(only.minds, whole.unchecked)),
        commits=commits,
        gate_runs=loop.gates.runs,
        bundles=loop.bundles,
    )


def _with_evidence(commit: FixCommit, loop: Loop) -> FixCommit:
    if loop.gate is None:
        return commit
    return replace(commit, upgrades=loop.with_evidence(commit.upgrades, loop.gate))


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
    weak = [rejection for rejection in tried if rejection.obstacle.reason == LOW_CONFIDENCE]
    first = (weak or [rejection for rejection in tried if rejection.gate] or tried)[0]
    message = f"Left out {first.upgrade}, as" if weak else f"Tried {first.upgrade}, but"
    real = next((r for r in (first, *tried) if r.upgrade.recipe != "override"), first)
    move = real.upgrade.moves[0]
    return Obstacle(
        first.obstacle.reason,
        f"{message} {first.obstacle.message.removesuffix('.')}.",
        blocker=first.obstacle.blocker or move.package,
        step=first.obstacle.step or f"Upgrade {move.package} to {move.new} by hand.",
        chain=(*finding.via, "@".join(subject_of(finding))),
    )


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
