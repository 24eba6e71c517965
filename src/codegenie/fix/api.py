"""`fix`: a branch with fewer known vulnerabilities, which has passed the gate."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from codegenie.advisories.finding import ScanFinding
from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.stores import AdvisoryStores
from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.fix.draft import Drafter, subject_of
from codegenie.fix.loop import Loop, Repairer, Stopped
from codegenie.fix.repair.options import CONTEXT_TOKENS, MAX_TOKENS, Limits, choose_model
from codegenie.fix.repair.result import Repair, credited
from codegenie.fix.result import FixResult, RemainingFinding
from codegenie.fix.resume import Record, earlier_work, load_record, store_record
from codegenie.gate.judge import GateOptions, judge, run_context
from codegenie.git import Repository, Snapshot, open_repository
from codegenie.git.branch import check_branch, write_branch
from codegenie.plugins.context import RunContext
from codegenie.plugins.hooks import InventoryReader, Upgrader
from codegenie.plugins.loading import installed_plugins
from codegenie.plugins.scopes import provider
from codegenie.plugins.upgrades import Obstacle, Upgrade
from codegenie.progress import Progress, ignore
from codegenie.scan.findings import ScanFilter, readers_for, scan_snapshot
from codegenie.scan.result import ScanResult

if TYPE_CHECKING:
    from codegenie.llm import Model

DEFAULT_BRANCH = "codegenie/fix"
_UNCOMMITTED = "The checkout has uncommitted changes. `fix` starts from HEAD, without them."
_PLANNED = Obstacle("planned", "The plan removes it. Run without --dry-run to gate the plan.")
_GAVE_UP = Obstacle("gate_failed", "The gate rejected every upgrade that was tried for it.")


@dataclass(frozen=True, kw_only=True)
class FixOptions:
    gate: GateOptions
    only: ScanFilter
    branch: str = DEFAULT_BRANCH
    dry_run: bool = False
    model: "Model | None" = None
    limits: Limits = field(default_factory=Limits)


def fix(
    repo: str | os.PathLike[str] = ".",
    *,
    advisories: str | os.PathLike[str] | None = None,
    branch: str = DEFAULT_BRANCH,
    dry_run: bool = False,
    severity: str | None = None,
    production: bool = False,
    packages: Sequence[str] = (),
    advisory_ids: Sequence[str] = (),
    waive: Sequence[str] = (),
    jail: str | None = None,
    settings: Sequence[str] = (),
    model: str | None = None,
    base_url: str | None = None,
    cassette: str | os.PathLike[str] | None = None,
    record: str | os.PathLike[str] | None = None,
    max_tokens: int = MAX_TOKENS,
    context_tokens: int = CONTEXT_TOKENS,
    progress: Progress = ignore,
) -> FixResult:
    """Upgrade HEAD's vulnerable dependencies. The arguments are the flags of `codegenie fix`.

    Raises CodegenieError where the command exits with 2.
    """
    source = None if advisories is None else Path(advisories)
    options = FixOptions(
        gate=GateOptions(
            waive=waive, jail=jail, advisories=source, settings=settings, progress=progress
        ),
        only=ScanFilter(
            severity=severity, production=production, packages=packages, advisory_ids=advisory_ids
        ),
        branch=branch,
        dry_run=dry_run,
        limits=Limits(max_tokens, context_tokens),
        model=choose_model(model, base_url, cassette, None if dry_run else record),
    )
    return fix_with(options, repo)


def fix_with(
    options: FixOptions, repo: str | os.PathLike[str], repairer: Repairer | None = None
) -> FixResult:
    gate = options.gate
    if gate.advisories is None:
        gate = replace(gate, settings=[*gate.settings, "scan.cve_delta=true"])
    with open_repository(repo) as repository:
        base = repository.snapshot("HEAD")
        if not options.dry_run:
            check_branch(repository, base, options.branch)
        notes = [_UNCOMMITTED] if _is_dirty(repository, base) else []
        for note in notes:
            gate.progress(note)
        with run_context(repository, base, gate) as context:
            loop = _loop(repository, context, replace(options, gate=gate))
            if options.dry_run:
                result = _dry_run(loop)
            else:
                earlier = earlier_work(repository, base, options.branch)
                repairs: list[Repair] = []
                if options.model:
                    from codegenie.fix.repair.attempts import ModelRepairer

                    repairer = ModelRepairer(
                        repository=repository, gate=gate, model=options.model, limits=options.limits
                    )
                    repairs = repairer.repairs
                result = _run(loop, context, options, earlier, repairer, repairs)
        return replace(result, notes=(*notes, *result.notes))


def _is_dirty(repository: Repository, base: Snapshot) -> bool:
    try:
        return repository.working_tree().commit != base.commit
    except CodegenieError:  # such as an untracked file that is too large to judge
        return True


def _loop(repository: Repository, context: RunContext, options: FixOptions) -> Loop:
    base, settings = context.base, context.settings[ScanSettings]
    stores = AdvisoryStores(context.advisories, settings.refresh_hours, context.progress)
    context.cleanup.enter_context(stores)

    @lru_cache(maxsize=8)
    def scan(one: Snapshot) -> ScanResult:
        result = scan_snapshot(one, stores, settings)
        used = [stores[reader.ecosystem] for reader in readers_for(one)]
        return replace(result, notes=(*result.notes, *options.only.unknown_advisories(used)))

    scan(base)  # first, so that a file that can't be read is the error that is reported
    store = stores[provider(InventoryReader, base).ecosystem]
    planner = provider(Upgrader, base).planner(repository, context, store)

    def publish(head: Snapshot) -> Snapshot:
        commit = write_branch(repository, base, head, options.branch)
        return head if commit == head.commit else repository.snapshot(commit)

    return Loop(
        base=base,
        current=base,
        drafter=Drafter(repository, planner, scan, options.only, context.progress),
        run_gate=lambda head: judge(repository, base, head, options.gate),
        publish=publish,
    )


def _run(
    loop: Loop,
    context: RunContext,
    options: FixOptions,
    earlier: Snapshot | None,
    repairer: Repairer | None,
    repairs: Sequence[Repair],
) -> FixResult:
    def conditions(head: Snapshot) -> str:
        scans = map(loop.drafter.scan, (loop.base, head))
        return cache_key(
            [version("codegenie"), [loaded.module for loaded in installed_plugins()]],
            [context.settings.chosen, sorted(options.gate.waive), context.jail.name],
            [[[*subject_of(one), one.advisory] for one in scan.findings] for scan in scans],
            loop.drafter.planner.environment,
        )

    if earlier:
        _resume(loop, earlier, conditions(earlier))
    stopped = None
    try:
        loop.run(repairer)
    except Stopped as stop:
        stopped = stop
    loop.kept = [credited(upgrade, repairs) for upgrade in loop.kept]
    if loop.gate:
        rejections = list(loop.drafter.rejections.values())
        record = Record(conditions(loop.current), loop.kept, loop.gate, rejections)
        store_record(loop.base, loop.current, record)
    result = replace(_result(loop, stopped.obstacle if stopped else None), repairs=tuple(repairs))
    if loop.gate is None:
        return replace(result, gate=stopped.gate if stopped else None)
    changed = earlier is None or earlier.commit != loop.current.commit
    return replace(result, branch=options.branch, commit=loop.current.commit, changed=changed)


def _resume(loop: Loop, earlier: Snapshot, conditions: str) -> None:
    record = load_record(loop.base, earlier)
    if record and record.conditions == conditions:
        gate = record.gate
        loop.drafter.rejections |= {one.upgrade: one for one in record.rejections}
    else:
        loop.drafter.progress("Gating the branch of an earlier run")
        gate = loop.judge(earlier)
    if gate.passed:
        loop.current, loop.gate, loop.kept = earlier, gate, record.upgrades if record else []


def _dry_run(loop: Loop) -> FixResult:
    while draft := loop.drafter.draft(loop.current):
        loop.current = draft.snapshot
        loop.kept += draft.upgrades
    result = _result(loop, None)
    planned = (RemainingFinding(one, _PLANNED.reason, _PLANNED.message) for one in result.fixed)
    return replace(result, dry_run=True, fixed=(), remaining=(*planned, *result.remaining))


def _result(loop: Loop, stopped: Obstacle | None) -> FixResult:
    drafter = loop.drafter
    scan, left = drafter.scan(loop.current), drafter.findings(loop.current)
    obstacles = drafter.plan(loop.current).obstacles
    remaining = []
    for finding in left:
        obstacle = obstacles.get(finding) or stopped
        tried = drafter.tried(subject_of(finding))
        tried = [one for one in tried if finding.advisory in one.upgrade.advisories]
        if tried and (not stopped or finding in obstacles):
            first = next((one for one in tried if one.gate), tried[0])
            message = f"Tried {first.upgrade}, but {first.obstacle.message}"
            obstacle = Obstacle(first.obstacle.reason, message.removesuffix(".") + ".")
        obstacle = obstacle or _GAVE_UP
        remaining.append(RemainingFinding(finding, obstacle.reason, obstacle.message))
    return FixResult(
        base=loop.base.commit,
        branch=None,
        commit=None,
        changed=False,
        dry_run=False,
        upgrades=tuple(loop.kept),
        fixed=tuple(_gone(drafter.findings(loop.base), scan.findings, loop.kept)),
        remaining=tuple(remaining),
        rejected=tuple(r for s in dict.fromkeys(map(subject_of, left)) for r in drafter.tried(s)),
        gate=loop.gate,
        stopped=stopped,
        ignored=scan.ignored,
        unscanned=scan.unscanned,
        advisories=scan.advisories,
        notes=scan.notes,
    )


def _gone(
    before: Sequence[ScanFinding], after: Sequence[ScanFinding], upgrades: Sequence[Upgrade]
) -> Iterator[ScanFinding]:
    """A finding that only went along to another version is not gone."""
    old = {(*subject_of(finding), finding.advisory) for finding in before}
    moves = {(move.package, move.old, move.new) for one in upgrades for move in one.moves}
    for finding in before:
        if not any(
            one.version == finding.version
            or (one.package, finding.version, one.version) in moves
            or (*subject_of(one), one.advisory) not in old
            for one in after
            if (one.package, one.advisory) == (finding.package, finding.advisory)
        ):
            yield finding
