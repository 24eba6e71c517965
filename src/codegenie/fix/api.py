"""`fix`: a branch with fewer known vulnerabilities, which has passed the gate."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from codegenie.advisories.store import ExtraData
from codegenie.errors import CodegenieError
from codegenie.fix.branch import Branch
from codegenie.fix.broken import Repairer
from codegenie.fix.clock import Clock, OutOfTime
from codegenie.fix.meanwhile import in_foreground
from codegenie.fix.merge import merged
from codegenie.fix.project import ProjectFix
from codegenie.fix.projects import Projects
from codegenie.fix.repair.options import CONTEXT_TOKENS, MAX_TOKENS, Limits, choose_model
from codegenie.fix.repair.result import Repair
from codegenie.fix.result import FixResult, RemainingFinding
from codegenie.fix.resume import earlier_work, recall, resume
from codegenie.gate.judge import GateOptions
from codegenie.git import Repository, Snapshot, changes_between, open_repository
from codegenie.git.branch import check_branch
from codegenie.llm.model import Model
from codegenie.scan.findings import ScanFilter
from codegenie.text import Progress, ignore, several
from codegenie.trust.confidence import LEVELS
from codegenie.trust.signal import Confidence

DEFAULT_BRANCH = "codegenie/fix"
_UNCOMMITTED = "The checkout has uncommitted changes. `fix` starts from HEAD, without them."
_PLANNED = "The plan removes it. Run without --dry-run to gate the plan."


@dataclass(frozen=True, kw_only=True)
class FixOptions:
    gate: GateOptions
    only: ScanFilter
    extra: ExtraData = field(default_factory=ExtraData)
    branch: str = DEFAULT_BRANCH
    dry_run: bool = False
    best_effort: bool = False
    min_confidence: Confidence = "low"
    time_limit_s: float | None = None
    apart: Sequence[str] = ()
    """Releases, as `name@version`, that broke another project. They stay out of the first batch."""
    model: Model | None = None
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        if self.min_confidence not in LEVELS:
            raise CodegenieError(
                f"{self.min_confidence!r} is not a confidence.", f"These are: {', '.join(LEVELS)}."
            )
        if self.best_effort and self.min_confidence != "low":
            raise CodegenieError(
                "--best-effort keeps unproven upgrades, and --min-confidence leaves them out.",
                "Pass one of them.",
            )


def fix(
    repo: str | os.PathLike[str] = ".",
    *,
    advisories: str | os.PathLike[str] | None = None,
    branch: str = DEFAULT_BRANCH,
    dry_run: bool = False,
    best_effort: bool = False,
    min_confidence: Confidence = "low",
    time_limit: float | None = None,
    apart: Sequence[str] = (),
    severity: str | None = None,
    production: bool = False,
    packages: Sequence[str] = (),
    advisory_ids: Sequence[str] = (),
    known_exploited: bool = False,
    min_epss: float | None = None,
    kev: str | os.PathLike[str] | None = None,
    epss: str | os.PathLike[str] | None = None,
    vex: Sequence[str | os.PathLike[str]] = (),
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
            severity=severity,
            production=production,
            packages=packages,
            advisory_ids=advisory_ids,
            known_exploited=known_exploited,
            min_epss=min_epss,
        ),
        extra=ExtraData.of(kev, epss, vex),
        branch=branch,
        dry_run=dry_run,
        best_effort=best_effort,
        min_confidence=min_confidence,
        time_limit_s=time_limit,
        apart=several(apart),
        limits=Limits(max_tokens, context_tokens),
        model=choose_model(model, base_url, cassette, None if dry_run else record),
    )
    return fix_with(options, repo)


def fix_with(
    options: FixOptions, repo: str | os.PathLike[str], repairer: Repairer | None = None
) -> FixResult:
    """`fix`, with its arguments as values. A model among them takes the place of `repairer`."""
    clock = Clock(options.time_limit_s)
    gate = replace(options.gate, progress=in_foreground(options.gate.progress))
    if gate.advisories is None:
        gate = replace(gate, settings=[*gate.settings, "scan.cve_delta=true"])
    with open_repository(repo) as repository:
        base = repository.snapshot("HEAD")
        if not options.dry_run:
            check_branch(repository, base, options.branch)
        notes = [_UNCOMMITTED] if _is_dirty(repository, base) else []
        for note in notes:
            gate.progress(note)
        options = replace(options, gate=gate)
        with ExitStack() as stack:
            projects = Projects(
                repository=repository,
                base=base,
                gate=gate,
                only=options.only,
                extra=options.extra,
                branch=options.branch,
                best_effort=options.best_effort,
                min_confidence=options.min_confidence,
                clock=clock,
                stack=stack,
            )
            projects.open()
            result = _dry_run(projects) if options.dry_run else _run(projects, options, repairer)
        return replace(result, notes=(*notes, *result.notes))


def _is_dirty(repository: Repository, base: Snapshot) -> bool:
    try:
        return repository.working_tree().commit != base.commit
    except CodegenieError:  # such as an untracked file that is too large to judge
        return True


def _run(projects: Projects, options: FixOptions, repairer: Repairer | None) -> FixResult:
    repository, base = projects.repository, projects.base
    repairs: list[Repair] = []
    model = None
    if options.model:
        from codegenie.fix.repair.attempts import ModelRepairer

        repairer = model = ModelRepairer(
            repository=repository, gate=options.gate, model=options.model, limits=options.limits
        )
        repairs = model.repairs

    def work(project: ProjectFix) -> None:
        if model:  # the same for all, since they share the cap on tokens
            model.repository = project.repository
        before = len(repairs)
        project.run(repairer, options.apart)
        project.credit(repairs[before:])

    earlier = earlier_work(repository, base, options.branch)
    resumed = earlier if earlier and _resume(projects, earlier) else base
    if earlier is None:
        for project in projects.opened:
            recall(project.loop, project.loop.base, projects.conditions(project))
    commit = projects.in_turn(resumed.commit, work)
    projects.remember(commit)
    result = replace(merged(projects), repairs=tuple(repairs))
    if commit == base.commit:
        return result
    changed = earlier is None or earlier.commit != commit
    return replace(result, branch=options.branch, commit=commit, changed=changed)


def _resume(projects: Projects, earlier: Snapshot) -> bool:
    """Go on from the branch only if every project that it changes accepts it."""
    changed = (change.new or change.old or "" for change in changes_between(projects.base, earlier))
    folders = {projects.owner(earlier.repository_path(path)) for path in changed}
    loops = []
    for project in projects.opened:
        loop, conditions = project.loop, projects.conditions(project)
        if project.folder not in folders:
            recall(loop, loop.base.at(earlier.commit), conditions)
            continue
        with suppress(OutOfTime):  # the project's own run reports it
            resume(loop, loop.base.at(earlier.commit), conditions)
        loops.append(loop)
    if len(loops) == len(folders) and all(loop.gate for loop in loops):
        return True
    for loop in loops:
        loop.branch, loop.gate, loop.gates.has_proof = Branch.at(loop.base), None, False
    return False


def _dry_run(projects: Projects) -> FixResult:
    projects.in_turn(projects.base.commit, ProjectFix.plan)
    result = merged(projects)
    planned = (RemainingFinding(finding, "planned", _PLANNED) for finding in result.fixed)
    return replace(result, dry_run=True, fixed=(), remaining=(*planned, *result.remaining))
