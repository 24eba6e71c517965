"""The commits that follow the upgrades: needless overrides go, and bundles are rebuilt."""

from dataclasses import dataclass, replace

from codegenie.errors import CodegenieError
from codegenie.fix.branch import titled
from codegenie.fix.broken import why_not_passed
from codegenie.fix.bundles import left_out
from codegenie.fix.loop import Loop
from codegenie.fix.result import FixCommit
from codegenie.git import Snapshot
from codegenie.plugins.review import Bundle
from codegenie.scan.findings import ScanFilter
from codegenie.text import one_line


@dataclass(frozen=True)
class Chores:
    tip: Snapshot
    commits: tuple[FixCommit, ...] = ()
    bundles: tuple[Bundle, ...] = ()


def chores_on(loop: Loop, head: Snapshot) -> Chores:
    """To be gated with the upgrades."""
    clean = _without_needless_overrides(loop, head)
    built = _with_bundles(loop, clean.tip)
    return replace(built, commits=clean.commits + built.commits)


def do_chores(loop: Loop) -> None:
    """Each with a gate run of its own, where it could not share that of the upgrades."""
    # Who chooses the findings to fix has not asked for a branch that does something else.
    if loop.has_upgrades or all(d.only == ScanFilter() for d in loop.drafters.values()):
        clean = _without_needless_overrides(loop, loop.current)
        if why := _try(loop, clean, "Gating the removal of needless overrides"):
            loop.notes.append(f"Overrides that seem needless were kept. Without them: {why}")
    if loop.has_upgrades:
        built = _with_bundles(loop, loop.current)
        why = _try(loop, built, "Gating the rebuilt output")
        loop.bundles = left_out(built.bundles, why) if why else built.bundles
    loop.chores_are_done = True


def _try(loop: Loop, chores: Chores, step: str) -> str | None:
    """Why they were not kept."""
    if not chores.commits:
        return None
    gate = loop.gates.whole(chores.tip, step)
    # Tidying up alone is not worth an unproven branch.
    if not (loop.gates.accepts(gate) if loop.has_upgrades else gate.passed):
        return why_not_passed(gate)
    if not loop.is_confident(gate):
        return f"it passed with only {gate.confidence} confidence: {gate.confidence_reason}."
    loop.write(chores.commits, gate, loop.current)
    loop.settle()
    return None


def _without_needless_overrides(loop: Loop, head: Snapshot) -> Chores:
    commits = []
    for drafter in loop.drafters.values():
        loop.gates.clock.check()
        try:
            cleanup = drafter.planner.cleanup(head)
        except CodegenieError as error:
            loop.notes.append(one_line(f"Overrides were left as they are: {error.problem}"))
            continue
        if cleanup:
            title = titled("Remove overrides that are no longer needed", loop.folder)
            head = loop.repository.edit(head, cleanup.files, title)
            commits.append(FixCommit(head.commit, title, "overrides", notes=cleanup.notes))
    return Chores(head, tuple(commits))


def _with_bundles(loop: Loop, head: Snapshot) -> Chores:
    loop.gates.clock.check()
    built, bundles = loop.rebuild(head)
    if built is head:
        return Chores(head, bundles=bundles)
    title, *notes = loop.repository.paragraphs_of(built)
    commit = FixCommit(built.commit, title, "bundles", notes=tuple(notes))
    return Chores(built, (commit,), bundles)
