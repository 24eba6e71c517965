"""`fix`: a branch with fewer known vulnerabilities, which has passed the gate."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.store import AdvisoryStores
from codegenie.errors import CodegenieError
from codegenie.fix.broken import Repairer
from codegenie.fix.draft import Drafter
from codegenie.fix.loop import Loop, Stopped
from codegenie.fix.outcome import outcome
from codegenie.fix.repair.options import CONTEXT_TOKENS, MAX_TOKENS, Limits, choose_model
from codegenie.fix.repair.result import Repair, credited
from codegenie.fix.result import FixResult, RemainingFinding
from codegenie.fix.resume import earlier_work, remember, resume
from codegenie.gate.judge import GateOptions, judge, run_context
from codegenie.git import Repository, Snapshot, open_repository
from codegenie.git.branch import check_branch, write_branch
from codegenie.llm.model import Model
from codegenie.plugins.context import RunContext
from codegenie.plugins.hooks import Upgrader
from codegenie.plugins.scopes import needs_jail, projects_at
from codegenie.scan.findings import ScanFilter, scan_snapshot, scan_survey
from codegenie.scan.result import ScanResult
from codegenie.scan.survey import readers_for, survey_installed
from codegenie.text import Progress, ignore

DEFAULT_BRANCH = "codegenie/fix"
_UNCOMMITTED = "The checkout has uncommitted changes. `fix` starts from HEAD, without them."
_PLANNED = "The plan removes it. Run without --dry-run to gate the plan."


@dataclass(frozen=True, kw_only=True)
class FixOptions:
    gate: GateOptions
    only: ScanFilter
    branch: str = DEFAULT_BRANCH
    dry_run: bool = False
    best_effort: bool = False
    model: Model | None = None
    limits: Limits = field(default_factory=Limits)


def fix(
    repo: str | os.PathLike[str] = ".",
    *,
    advisories: str | os.PathLike[str] | None = None,
    branch: str = DEFAULT_BRANCH,
    dry_run: bool = False,
    best_effort: bool = False,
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
        best_effort=best_effort,
        limits=Limits(max_tokens, context_tokens),
        model=choose_model(model, base_url, cassette, None if dry_run else record),
    )
    return fix_with(options, repo)


def fix_with(
    options: FixOptions, repo: str | os.PathLike[str], repairer: Repairer | None = None
) -> FixResult:
    """`fix`, with its arguments as values. A model among them takes the place of `repairer`."""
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
        options = replace(options, gate=replace(gate, needs_jail=needs_jail(projects_at(base))))
        with run_context(repository, base, options.gate) as context:
            loop = _loop(repository, context, options)
            if options.dry_run:
                result = _dry_run(loop, options.only)
            else:
                result = _run(loop, repository, context, options, repairer)
        return replace(result, notes=(*notes, *result.notes))


def _is_dirty(repository: Repository, base: Snapshot) -> bool:
    try:
        return repository.working_tree().commit != base.commit
    except CodegenieError:  # such as an untracked file that is too large to judge
        return True


def _loop(repository: Repository, context: RunContext, options: FixOptions) -> Loop:
    base, settings, progress = context.base, context.settings[ScanSettings], context.progress
    stores = AdvisoryStores(context.advisories, settings.refresh_hours, progress)
    context.cleanup.enter_context(stores)

    def runs(project: Snapshot) -> AbstractContextManager[RunContext]:
        folder = posixpath.relpath(project.repository_path(""), base.repository_path(""))
        if folder == ".":
            return nullcontext(context)
        gate = replace(options.gate, logs=context.logs, needs_jail=True)
        return run_context(repository.within(folder), base.within(folder), gate)

    @lru_cache(maxsize=8)
    def scan(snapshot: Snapshot) -> ScanResult:
        return scan_survey(
            survey_installed(snapshot, lambda _: nullcontext(context)), stores, settings
        )

    def scan_tree(snapshot: Snapshot) -> ScanResult:
        result = scan_snapshot(snapshot, stores, settings, runs=runs)
        used = [stores[reader.ecosystem] for reader in readers_for(snapshot)]
        return replace(result, notes=(*result.notes, *options.only.unknown_advisories(used)))

    def publish(head: Snapshot) -> Snapshot:
        commit = write_branch(repository, base, head, options.branch)
        return head if commit == head.commit else repository.snapshot(commit)

    scan(base)  # first, so that a file that can't be read is the error that is reported
    drafters = {}
    for project in projects_at(base):
        if (reader := project.reader) and (upgraders := project.providers(Upgrader)):
            name = reader.ecosystem.name
            planner = upgraders[0].planner(repository, context, stores[reader.ecosystem])
            drafters[name] = Drafter(name, repository, planner, scan, options.only, progress)
    return Loop(
        base=base,
        current=base,
        drafters=drafters,
        scan=scan,
        scan_tree=scan_tree,
        run_gate=lambda head: judge(repository, base, head, options.gate),
        publish=publish,
        best_effort=options.best_effort,
        progress=progress,
    )


def _run(
    loop: Loop,
    repository: Repository,
    context: RunContext,
    options: FixOptions,
    repairer: Repairer | None,
) -> FixResult:
    repairs: list[Repair] = []
    if options.model:
        from codegenie.fix.repair.attempts import ModelRepairer

        repairer = ModelRepairer(
            repository=repository, gate=options.gate, model=options.model, limits=options.limits
        )
        repairs = repairer.repairs
    conditions = [context.settings.key, sorted(options.gate.waive), context.jail.name]
    if earlier := earlier_work(repository, loop.base, options.branch):
        resume(loop, earlier, conditions)
    obstacle, last_gate = None, None
    try:
        loop.run(repairer)
    except Stopped as stop:
        obstacle, last_gate = stop.obstacle, stop.gate
    loop.kept = [credited(upgrade, repairs) for upgrade in loop.kept]
    remember(loop, conditions)
    result = replace(outcome(loop, options.only, obstacle), repairs=tuple(repairs))
    if loop.gate is None:
        return replace(result, gate=last_gate)
    changed = earlier is None or earlier.commit != loop.current.commit
    return replace(result, branch=options.branch, commit=loop.current.commit, changed=changed)


def _dry_run(loop: Loop, only: ScanFilter) -> FixResult:
    for drafter in loop.drafters.values():
        while draft := drafter.draft(loop.current):
            loop.current = draft.snapshot
            loop.kept += draft.upgrades
    result = outcome(loop, only)
    planned = (RemainingFinding(finding, "planned", _PLANNED) for finding in result.fixed)
    return replace(result, dry_run=True, fixed=(), remaining=(*planned, *result.remaining))
