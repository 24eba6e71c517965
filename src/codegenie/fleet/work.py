"""Scanning or fixing one repository. Doing it again is harmless."""

import platform
import re
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from codegenie.advisories.settings import ScanSettings
from codegenie.errors import CodegenieError
from codegenie.fleet.clones import passing_clone, remote_tips
from codegenie.fleet.keeping import kept_clone, note_pushed
from codegenie.fleet.logins import signed_in
from codegenie.fleet.plan import FleetOutcome, FleetPlan, Task, failure
from codegenie.fleet.projectless import NoProject
from codegenie.fleet.reuse.memory import Memory
from codegenie.fleet.reuse.scans import WatchedScan, earlier_scan
from codegenie.forge.remote import Unreachable, origin_url, push
from codegenie.gate.settings import load_settings
from codegenie.git.command import Git
from codegenie.report.as_json import scan_document
from codegenie.report.documents.fleet import BranchPlace
from codegenie.scan.findings import scan_snapshot

_JUST_REFRESHED_HOURS = 0.25


class RunData(ExitStack):
    """The advisories, opened once for the tasks that share this, and what they may reuse."""

    def __init__(self, plan: FleetPlan) -> None:
        super().__init__()
        self._plan = replace(plan, refresh_hours=max(plan.refresh_hours, _JUST_REFRESHED_HOURS))
        self.stores = self.enter_context(self._plan.advisory_stores())

    @cached_property
    def memory(self) -> Memory:
        return Memory(self._plan, self.stores)


def perform(task: Task, login: str, data: RunData) -> FleetOutcome:
    try:
        if _still_has_no_project(task, login, data):
            return FleetOutcome(0, None, None, no_project=True, reused=True)
        with ExitStack() as stack:
            work = _scan_unless_known if task.plan.action == "scan" else _fix_unless_known
            return work(task, login, data, stack)
    except NoProject as found:
        data.memory.remember_no_project(task.target, found.commit or "")
        return FleetOutcome(0, None, None, no_project=True)
    except CodegenieError as error:
        return _failure(error)
    except OSError as error:
        return failure(str(error))
    except Exception as error:
        return failure(f"codegenie has a bug: {type(error).__name__}: {error}", "Please report it.")


def _still_has_no_project(task: Task, login: str, data: RunData) -> bool:
    commit = task.target.forge and data.memory.commit_without_project(task.target)
    return bool(commit) and commit == remote_tips(task.target, login)["base"]


def _failure(error: CodegenieError) -> FleetOutcome:
    return failure(error.problem, error.remedy, transient=isinstance(error, Unreachable))


def _project(task: Task, login: str, stack: ExitStack) -> Path:
    target = task.target
    if target.is_url and task.plan.action == "fix" and not task.plan.dry_run:
        return stack.enter_context(kept_clone(target, login))
    if target.is_url:
        return stack.enter_context(passing_clone(target, login, shallow=task.plan.action == "scan"))
    if not Path(target.location).is_dir():
        like_a_url = re.match(r"\w[\w-]*(\.[\w-]+)+/", target.name)
        paths = "Paths start from the list's folder, and take no variables, wildcards or escapes."
        raise CodegenieError(
            f"{target.location} is not a folder on {platform.node()}.",
            "Start a URL with https://." if like_a_url else paths,
        )
    return Path(target.location)


def _scan_unless_known(task: Task, login: str, data: RunData, stack: ExitStack) -> FleetOutcome:
    if earlier := earlier_scan(data.memory, task.target, login):
        return earlier
    plan = task.plan
    scan = WatchedScan(_project(task, login, stack), plan.settings, data.stores)
    settings = load_settings(scan.snapshot, plan.settings)[ScanSettings]
    result = scan_snapshot(scan.snapshot, scan.stores, settings, plan.scan_filter(), scan.runs)
    outcome = FleetOutcome(result.exit_code, scan_document(result), None)
    scan.remember(data.memory, task.target, outcome)
    return outcome


def _fix_unless_known(task: Task, login: str, data: RunData, stack: ExitStack) -> FleetOutcome:
    from codegenie.fleet.reuse.fixes import earlier_fix, has_uncommitted_changes, remember_fix

    if earlier := earlier_fix(data.memory, task, login):
        return earlier
    folder = _project(task, login, stack)
    as_committed = task.target.is_url or not has_uncommitted_changes(folder)
    outcome = _fix(task, folder, login)
    if task.target.is_url:
        note_pushed(folder, outcome)
    if as_committed:
        remember_fix(data.memory, task, login, folder, outcome)
    return outcome


def _fix(task: Task, folder: Path, login: str) -> FleetOutcome:
    from codegenie.fix.api import fix
    from codegenie.forge.pull_request import Destination
    from codegenie.report.as_json import fix_document

    plan, branch = task.plan, task.plan.branch + task.target.branch_suffix
    with signed_in(task.target, login):
        destination = Destination.of(folder, branch) if plan.pr else None
    if plan.push and not plan.pr:
        origin_url(Git(folder), "--push")
    result = fix(
        folder,
        advisories=plan.advisories,
        branch=branch,
        dry_run=plan.dry_run,
        best_effort=plan.best_effort,
        waive=plan.waive,
        jail=plan.jail,
        settings=plan.settings,
        apart=task.apart,
        min_confidence=plan.min_confidence,
        severity=plan.severity,
        production=plan.production,
        packages=plan.packages,
        advisory_ids=plan.advisory_ids,
        known_exploited=plan.known_exploited,
        min_epss=plan.min_epss,
        kev=plan.kev,
        epss=plan.epss,
        vex=plan.vex,
    )
    document = fix_document(result)
    outcome = FleetOutcome(result.exit_code, document, None)
    place, held = None, None
    if result.commit:
        built_on = Git(folder).line_or_none("symbolic-ref", "--quiet", "--short", "HEAD")
        place = BranchPlace(platform.node(), str(folder), pushed=False, built_on=built_on)
    try:
        with signed_in(task.target, login):
            if destination:
                settled = destination.settle(result, plan.advisories, hold=plan.max_prs is not None)
                document, held = settled.added_to(document), settled.held
            elif plan.push and result.commit:
                push(folder, branch, result.base, result.commit)
        if place:
            place.pushed = (plan.pr or plan.push) and not document.closed_pull_request
    except CodegenieError as error:
        outcome = _failure(error)
    outcome.result, outcome.branch_at, outcome.proposal = document, place, held
    return outcome
