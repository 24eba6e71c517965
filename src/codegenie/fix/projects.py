"""The projects of a run of `fix`, which add to one branch in turn."""

import posixpath
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property

from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.store import AdvisoryStores, ExtraData
from codegenie.errors import CodegenieError
from codegenie.fix.branch import Branch
from codegenie.fix.bundles import with_bundles
from codegenie.fix.clock import Clock
from codegenie.fix.draft import Drafter
from codegenie.fix.gates import Gates
from codegenie.fix.loop import Loop
from codegenie.fix.meanwhile import WhileGating
from codegenie.fix.project import ProjectFix
from codegenie.fix.resume import remember
from codegenie.fix.scouting import Scouting
from codegenie.gate.judge import GateOptions, judge, judge_project, run_context
from codegenie.gate.projects import combine, nested_projects, touched
from codegenie.gate.result import Event, VerifyResult
from codegenie.git import Repository, Snapshot
from codegenie.git.branch import write_branch
from codegenie.plugins.context import RunContext
from codegenie.plugins.hooks import Upgrader
from codegenie.plugins.scopes import needs_jail, projects_at
from codegenie.scan.findings import ScanFilter, scan_survey
from codegenie.scan.result import ScanResult
from codegenie.scan.survey import survey_installed, survey_tree
from codegenie.scan.vex import Vex, own_vex
from codegenie.text import ignore
from codegenie.trust.signal import Confidence


@dataclass(kw_only=True)
class Projects:
    repository: Repository
    base: Snapshot
    gate: GateOptions
    only: ScanFilter
    extra: ExtraData
    branch: str
    best_effort: bool
    min_confidence: Confidence
    clock: Clock
    stack: ExitStack
    """Closed when the run ends."""
    opened: list[ProjectFix] = field(default_factory=list)
    unopened: dict[str, CodegenieError] = field(default_factory=dict)
    """By folder, why a project can take no part."""
    _contexts: dict[str, RunContext] = field(default_factory=dict)
    _trees: dict[str, ScanResult] = field(default_factory=dict)

    @cached_property
    def nested(self) -> list[str]:
        return nested_projects([self.base], self.gate.task, self._settings.exclude)

    def owner(self, path: str) -> str:
        """The innermost of the nested folders that holds a path of the repository, or ""."""
        place = self.base.repository_path
        holding = (f for f in self.nested if path.startswith(f"{place(f)}/"))
        return max(holding, key=len, default="")

    def open(self) -> None:
        """The folder's own, then each nested one with findings. Raises CodegenieError if none."""
        own = [""] if projects_at(self.base) or not self.nested else []
        findings = self._scan_tree(self.base.commit).findings if self.nested else ()
        folders = sorted({*own, *filter(None, (self.owner(finding.path) for finding in findings))})
        for folder in dict.fromkeys([*folders, *self.nested]):
            # One with no findings is needed only if there is no other to give a result.
            if self.opened and folder not in folders:
                break
            try:
                self._open(folder)
            except CodegenieError as error:
                self.unopened[folder] = error
        if not self.opened:
            raise next(iter(self.unopened.values()))

    def in_turn(self, commit: str, work: Callable[[ProjectFix], None]) -> str:
        """Each goes on where the last one ended, and all end at the commit that is returned.

        The first one's CodegenieError is raised, unless another has got somewhere.
        """
        for project in self.opened:
            if len(self.opened) > 1:
                self.gate.progress(f"Fixing {project.name}")
            project.move_to(commit)
            try:
                work(project)
            except CodegenieError as error:
                project.error = error
            commit = project.loop.current.commit
        first, *others = self.opened
        if first.error and not any(other.loop.kept for other in others):
            raise first.error
        for project in self.opened:
            project.move_to(commit)
        return commit

    def conditions(self, project: ProjectFix) -> object:
        """What its verdicts depend on, besides the files."""
        return [project.context.settings.key, sorted(self.gate.waive), project.context.jail.name]

    def remember(self, commit: str) -> None:
        for project in self.opened:
            remember(project.loop, commit, self.conditions(project))

    @cached_property
    def _settings(self) -> ScanSettings:
        """What these ignore is ignored in every project."""
        return self._context("").settings[ScanSettings]

    @cached_property
    def _stores(self) -> AdvisoryStores:
        hours = self._settings.refresh_hours
        stores = AdvisoryStores(self.gate.advisories, hours, self.gate.progress, self.extra)
        self.only.require_data(stores)
        return self.stack.enter_context(stores)

    @cached_property
    def _vex(self) -> Vex:
        """The base's, so that no repair can make a finding go away by a statement."""
        return own_vex(self.base, self._settings)

    def _context(self, folder: str) -> RunContext:
        if folder not in self._contexts:
            repository, base = self._within(folder)
            logs = self._context("").logs if folder else self.gate.logs
            gate = replace(self.gate, logs=logs, needs_jail=needs_jail(projects_at(base)))
            self._contexts[folder] = self.stack.enter_context(run_context(repository, base, gate))
        return self._contexts[folder]

    def _run_for(self, project: Snapshot) -> AbstractContextManager[RunContext]:
        folder = posixpath.relpath(project.repository_path(""), self.base.repository_path(""))
        return nullcontext(self._context("" if folder == "." else f"{folder}/"))

    def _scan_tree(self, commit: str) -> ScanResult:
        if commit not in self._trees:
            survey = survey_tree(self.base.at(commit), self._settings.exclude, runs=self._run_for)
            result = scan_survey(survey, self._stores, self._settings, vex=self._vex)
            unknown = self.only.unknown_advisories(
                {self._stores[listed.ecosystem] for listed in survey.listed}
            )
            self._trees[commit] = replace(result, notes=(*result.notes, *unknown))
        return self._trees[commit]

    def _open(self, folder: str) -> None:
        context = self._context(folder)
        repository = self._within(folder)[0]
        base, progress, settings = context.base, context.progress, context.settings[ScanSettings]
        vex = self._vex + own_vex(base, settings) if folder else self._vex
        if folder:
            settings = replace(settings, ignore=[*self._settings.ignore, *settings.ignore])

        scans: dict[str, ScanResult] = {}

        def scan(snapshot: Snapshot) -> ScanResult:
            if snapshot.tree_id not in scans:
                survey = survey_installed(snapshot, lambda _: nullcontext(context))
                scans[snapshot.tree_id] = scan_survey(survey, self._stores, settings, vex=vex)
            return scans[snapshot.tree_id]

        def publish(head: Snapshot) -> None:
            write_branch(repository, base, head, self.branch, exactly=True)

        def screen(head: Snapshot, kinds: Sequence[str]) -> bool:
            quick = replace(self.gate, only=kinds, logs=context.logs, on_event=ignore)
            results = judge_project(repository, base, head, quick, ()).signals if kinds else ()
            return all(result.signal.passed is not False for result in results)

        scan(base)  # first, so that a file that can't be read is the error that is reported
        drafters = {}
        for project in projects_at(base):
            if (reader := project.reader) and (upgraders := project.providers(Upgrader)):
                name = reader.ecosystem.name
                planner = upgraders[0].planner(repository, context, self._stores[reader.ecosystem])
                drafters[name] = Drafter(name, repository, planner, scan, self.only, progress)
        scouting, while_gating = Scouting(self.gate.waive), WhileGating()

        def tell(event: Event) -> None:
            while_gating.hear(event)
            self.gate.on_event(event)

        gate = replace(self.gate, before_closing=scouting.look, on_event=tell)
        gates = Gates(
            base=base,
            run=lambda head, failure: self._judge(own, head, replace(gate, narrow_to=failure)),
            outside_reasons={r for d in drafters.values() for r in d.planner.outside_reasons},
            best_effort=self.best_effort,
            clock=self.clock,
            progress=progress,
        )
        loop: Loop = Loop(
            repository=repository,
            gates=gates,
            branch=Branch.at(base),
            drafters=drafters,
            screen=screen,
            scouting=scouting,
            while_gating=while_gating,
            scan=scan,
            scan_tree=lambda snapshot: self._scan_tree(snapshot.commit),
            publish=publish,
            checkpoint=lambda: self.remember(loop.current.commit),
            rebuild=lambda head: with_bundles(repository, context, head),
            progress=progress,
            min_confidence=self.min_confidence,
            folder=folder,
        )
        own = ProjectFix(folder, repository, context, loop)
        self.stack.push(own.base_run)
        self.opened.append(own)

    def _judge(self, own: ProjectFix, head: Snapshot, gate: GateOptions) -> VerifyResult:
        """Its own gate, unless the upgrades break another project that takes in its code."""
        if head is own.loop.base:
            return judge(own.repository, head, head, replace(gate, kept_by=own.base_run))
        result = judge(own.repository, own.loop.base, head, gate)
        if not own.folder or result.verdict == "fail":
            return result
        sides = self.base.at(own.loop.current.commit), self.base.at(head.commit)
        users = touched(*sides, self.nested, self.gate.task) - {"", own.folder}
        root = self.opened[0]
        if not root.folder and root.loop.scan(self.base).unscanned:  # so it may link to a folder
            users.add("")
        for folder in sorted(users):
            repository, base = self._within(folder)
            inner = [
                other.removeprefix(folder) for other in self.nested if other.startswith(folder)
            ]
            theirs = judge_project(
                repository, base, base.at(head.commit), gate, list(filter(None, inner))
            )
            if theirs.verdict == "fail":
                return combine(
                    {own.name: result, folder.rstrip("/") or ".": theirs}, root_counts=True
                )
        return result

    def _within(self, folder: str) -> tuple[Repository, Snapshot]:
        if not folder:
            return self.repository, self.base
        return self.repository.within(folder), self.base.within(folder)
