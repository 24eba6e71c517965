"""One project's run, in order: the base, the search, the commits, a model's repairs, the chores."""

from collections.abc import Collection
from dataclasses import replace

from codegenie.fix.branch import Branch, commit_for, message_of
from codegenie.fix.broken import Broken, Repairer
from codegenie.fix.chores import do_chores
from codegenie.fix.clock import OutOfTime
from codegenie.fix.draft import LOW_CONFIDENCE, Drafter, describe, subject_of
from codegenie.fix.gates import Stopped, cannot_judge
from codegenie.fix.loop import Loop
from codegenie.fix.meanwhile import meanwhile
from codegenie.fix.result import FixCommit, Rejection
from codegenie.fix.search import Search
from codegenie.plugins.upgrades import Obstacle, Upgrade


def run(loop: Loop, repairer: Repairer | None = None, apart: Collection[str] = ()) -> None:
    """Raises Stopped and OutOfTime, and leaves what is proven on the branch."""
    try:
        _search(loop, apart)
        # A model's edits are kept only on a full pass, which an unfit base rules out.
        if repairer and not loop.gates.goes_without_checks:
            for drafter in loop.drafters.values():
                failed = [r for r in drafter.rejections.values() if r.gate and _is_broken(r)]
                for first in {tried.upgrade.subject: tried for tried in reversed(failed)}.values():
                    _repair(loop, drafter, first, repairer)
        if not loop.chores_are_done:
            do_chores(loop)
    except (Stopped, OutOfTime):
        loop.settle()
        raise
    loop.is_finished = True


def _is_broken(rejection: Rejection) -> bool:
    return rejection.obstacle.reason == "gate_failed"


def _search(loop: Loop, apart: Collection[str]) -> None:
    def broke_elsewhere(upgrade: Upgrade) -> bool:
        return any(f"{move.package}@{move.new}" in apart for move in upgrade.moves)

    drafters = loop.drafters.values()
    searches = [Search(loop, drafter, broke_elsewhere) for drafter in drafters]
    if loop.gate is None:
        with loop.gates.clock.enforced():
            if any(drafter.has_upgrades(loop.current) for drafter in drafters):
                step = "Resolving and downloading the upgrades"
                with meanwhile(lambda: _prepare(searches[0]), lambda: loop.progress(step)):
                    _check_base(loop)
    for search in searches:
        search.run()
        if apart:
            Search(loop, search.drafter).run()
        loop.settle()


def _prepare(search: Search) -> None:
    """Make the first draft, and download it as the gate will see it."""
    loop, planner = search.loop, search.drafter.planner
    if draft := search.prepare():
        head = draft.snapshot
        if cleanup := planner.cleanup(head):
            head = loop.repository.edit(head, cleanup.files, "Draft")
        if loop.screen(head, planner.fetch_needs):
            planner.fetch(head)


def _check_base(loop: Loop) -> None:
    loop.gates.check_base(upgrades_may_mend=True)
    if (own := loop.gates.of_base()).passed and not loop.is_confident(own):
        message = (
            f"The base itself passes with only {own.confidence} confidence: "
            f"{own.confidence_reason}. Add checks, or pass --min-confidence {own.confidence}."
        )
        raise Stopped(Obstacle(LOW_CONFIDENCE, message), own)
    loop.checkpoint()


def _repair(loop: Loop, drafter: Drafter, rejection: Rejection, repairer: Repairer) -> None:
    upgrade, gates = rejection.upgrade, loop.gates
    # The other attempts stay rejected, but no longer count towards the cap on gate runs.
    others = {key: replace(other, gate=None) for key, other in drafter.rejections.items()}
    del others[upgrade]
    gates.clock.check()
    draft = replace(drafter, rejections=others).draft(loop.current, [upgrade.subject])
    if draft is None:
        return
    own = commit_for(draft.snapshot, draft.upgrades, loop.folder)
    findings = drafter.findings(loop.current)
    message = message_of(own, {finding.advisory: finding for finding in findings})
    upgraded = loop.repository.recommit(loop.current, draft.snapshot, message)
    gate = gates.whole(upgraded, f"Gating {describe(draft.upgrades)} {loop.status()}")
    if gates.is_outage(gate):
        raise cannot_judge(gate)
    if gates.is_unsteady(gate):
        return
    commits, tip = [replace(own, commit=upgraded.commit)], upgraded
    if not gate.passed:
        removed = (f for f in findings if subject_of(f) == upgrade.subject)
        broken = Broken(
            base=loop.base,
            before=loop.current,
            upgraded=upgraded,
            upgrade=draft.upgrades[0],
            findings=tuple(
                finding
                for finding in filter(drafter.only.keeps, removed)
                if finding.advisory in upgrade.advisories
            ),
            gate=gate,
            edit=loop.repository.edit,
            judge=gates.whole,
        )
        if (repaired := repairer(broken)) is None:
            return
        title, *notes = loop.repository.paragraphs_of(repaired)
        commits.append(FixCommit(repaired.commit, title, "repair", notes=tuple(notes)))
        tip, gate = repaired, gates.whole(repaired)
    if gate.passed and loop.is_confident(gate) and not loop.too_weak(draft.upgrades, gate):
        loop.move(Branch.at(tip, [*loop.branch.commits, *commits]), gate)
        loop.chores_are_done = False
