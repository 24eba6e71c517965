"""A fix holds while its base, its branch, what was published and the machine's tools do.

One that left a finding does not: a release may have come out, or come of age, since. `fix` then
plans again, and repeats no gate run that it has a verdict for.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from codegenie.advisories.settings import ScanSettings
from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.exec.allowed import ALLOWED_BINARIES, locate
from codegenie.fix.outcome import ELSEWHERE
from codegenie.fleet.clones import clone_folder, remote_tips
from codegenie.fleet.plan import FleetOutcome, Task
from codegenie.fleet.reuse.memory import Memory
from codegenie.forge.pull_request import is_open
from codegenie.forge.remote import origin_url, remote
from codegenie.gate.settings import load_settings
from codegenie.git import open_repository
from codegenie.git.command import Git
from codegenie.report.documents.fix import FixDocument, GateRunsDocument
from codegenie.scan.survey import survey_tree

_BEYOND_ANY_RELEASE = (ELSEWHERE, "no_upgrader")


class _State(NamedTuple):
    base: str
    built_on: str | None
    local: str | None
    """The branch's commit, where the outcome says that it is."""
    published: str | None = None
    """The branch's commit on the remote, in a run that pushes."""
    origin: str = ""

    @property
    def key(self) -> str:
        return cache_key(self, _tools())


def earlier_fix(memory: Memory, task: Task, login: str) -> FleetOutcome | None:
    earlier = memory.recall(task.target)
    if earlier is None or not isinstance(result := earlier.outcome.result, FixDocument):
        return None
    with suppress(CodegenieError):  # which the fix will meet too, and report
        state = _state(task, login)
        if state is None or state.key != earlier.state:
            return None
        if pull := result.pull_request:
            if not is_open(state.origin, _branch(task), pull.number):
                return None
            pull.action = "unchanged"
        result.changed, result.gate_runs = False, GateRunsDocument(0, 0)
        return earlier.outcome
    return None


def remember_fix(
    memory: Memory, task: Task, login: str, folder: Path, outcome: FleetOutcome
) -> None:
    if not isinstance(result := outcome.result, FixDocument) or outcome.exit_code not in (0, 1):
        return
    if any(finding.reason not in _BEYOND_ANY_RELEASE for finding in result.remaining):
        return
    with suppress(CodegenieError):
        state, until = _state(task, login), _last_day(folder, result.base, task.plan.settings)
        if until and state and _is_told_by(result, state, task):
            memory.remember(task.target, outcome, state.key, until=until)


def has_uncommitted_changes(folder: Path) -> bool:
    try:
        with open_repository(folder) as repository:
            return repository.working_tree().commit != repository.snapshot("HEAD").commit
    except CodegenieError:
        return True


def _is_told_by(result: FixDocument, state: _State, task: Task) -> bool:
    """Nothing has moved meanwhile, and no pull request waits to be opened or closed."""
    if task.plan.pr and not (result.pull_request if result.commit else state.published is None):
        return False
    if result.closed_pull_request or any(not bundle.rebuilt for bundle in result.bundles):
        return False
    pushed_clone = task.target.is_url and _pushes(task)
    return state.base == result.base and (pushed_clone or result.commit in (None, state.local))


def _state(task: Task, login: str) -> _State | None:
    target, branch = task.target, _branch(task)
    if target.is_url:
        tips = remote_tips(target, login, branch)
        if _pushes(task):
            return _State(tips["base"], tips["base_name"], None, tips.get(branch), target.location)
        return _State(tips["base"], tips["base_name"], _tip(clone_folder(target), branch))
    if has_uncommitted_changes(folder := Path(target.location)):
        return None
    git = Git(folder)
    current = git.line_or_none("symbolic-ref", "--quiet", "HEAD")
    state = _State(git.line("rev-parse", "HEAD"), current, _tip(folder, branch))
    if not _pushes(task):
        return state
    rows = remote(git, "ls-remote", "origin", f"refs/heads/{branch}")
    return state._replace(published=rows or None, origin=origin_url(git, "--push"))


def _branch(task: Task) -> str:
    return task.plan.branch + task.target.branch_suffix


def _pushes(task: Task) -> bool:
    return task.plan.push or task.plan.pr


def _tip(folder: Path, branch: str) -> str | None:
    ask = ("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")
    return Git(folder).line_or_none(*ask) if folder.is_dir() else None


def _last_day(folder: Path, base: str, overrides: Sequence[str]) -> date | None:
    """Of the first ignore to expire. None if a project has no lockfile, so a registry decides."""
    with open_repository(folder) as repository:
        top = repository.snapshot(base)
        survey = survey_tree(top, load_settings(top, overrides)[ScanSettings].exclude)
        projects = (top, *(listed.snapshot for listed in survey.listed))
        rules = [r for p in projects for r in load_settings(p, overrides)[ScanSettings].ignore]
    days = (rule.expires for rule in rules if rule.expires >= date.today())
    return None if survey.unchecked else min(days, default=date.max)


def _tools() -> list[object]:
    found: list[object] = []
    for name in sorted(ALLOWED_BINARIES):
        with suppress(CodegenieError, OSError):
            path = os.path.realpath(locate(name, os.environ.get("PATH", os.defpath)))
            found.append([path, os.path.getsize(path)])
    return found
