"""The gate over two snapshots: what `verify` and everything that proposes a patch go through."""

import difflib
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path

from codegenie.advisories.settings import ScanSettings
from codegenie.cache.entries import check_anew
from codegenie.errors import CodegenieError
from codegenie.exec import select_jail
from codegenie.exec.jail import UnusedJail, WatchedJail
from codegenie.files import remove
from codegenie.gate.narrow import as_narrow, faults_of
from codegenie.gate.projects import combine, layout_of, shows_nothing, touched, was_idle
from codegenie.gate.result import Event, Listener, SignalResult, VerifyResult
from codegenie.gate.runner import GateRunner
from codegenie.gate.settings import load_settings
from codegenie.gate.state import new_log_folder
from codegenie.git import Repository, Snapshot
from codegenie.git.diff import refuse_unsafe_changes
from codegenie.plugins.context import GateContext, RunContext
from codegenie.plugins.scopes import (
    REMEDIATION,
    needs_jail,
    projects_at,
    require_projects,
    signals_of,
)
from codegenie.text import Progress, first_few, ignore, several
from codegenie.trust import Registration
from codegenie.trust.confidence import LEVELS, assurance_of, is_below
from codegenie.trust.signal import Confidence


@dataclass(frozen=True, kw_only=True)
class GateOptions:
    task: str = REMEDIATION
    only: Sequence[str] = ()
    """Run just these kinds and those that they need."""
    narrow_to: VerifyResult | None = None
    """Run just what failed in this result. Such a run never passes: see `gate.narrow`."""
    keep_going: bool = False
    waive: Sequence[str] = ()
    jail: str | None = None
    needs_jail: bool = True
    advisories: Path | None = None
    settings: Sequence[str] = ()
    """Each `table.key=value`."""
    min_confidence: Confidence = "low"
    """A pass with less becomes inconclusive."""
    logs: Path | None = None
    """By default a new folder for each run."""
    kept_by: ExitStack | None = None
    """The sandboxes of a run that passes stay until this closes, for later runs to read."""
    before_closing: Callable[[GateContext, Sequence[SignalResult]], None] = lambda *_: None
    """Called once a project's signals have run, while their sandboxes are still there."""
    on_event: Listener = ignore
    progress: Progress = ignore

    def __post_init__(self) -> None:
        for name in ("waive", "settings"):
            object.__setattr__(self, name, several(getattr(self, name)))
        if self.min_confidence not in LEVELS:
            raise CodegenieError(
                f"{self.min_confidence!r} is not a confidence.", f"These are: {', '.join(LEVELS)}."
            )


@contextmanager
def run_context(
    repository: Repository, base: Snapshot, options: GateOptions
) -> Iterator[RunContext]:
    """The base's settings, a jail and folders to work in, for as long as the block lasts."""
    context = RunContext(
        base=base,
        settings=load_settings(base, options.settings, infer=True),
        jail=WatchedJail(select_jail(options.jail)) if options.needs_jail else UnusedJail(),
        project=repository.project,
        scratch=Path(tempfile.mkdtemp(dir=repository.scratch, prefix="")),
        command_scratch=repository.scratch,
        logs=options.logs or new_log_folder(repository.project),
        advisories=options.advisories,
        progress=options.progress,
    )
    with context.cleanup:
        context.cleanup.callback(remove, context.scratch)
        yield context


@contextmanager
def gate_context(
    repository: Repository, base: Snapshot, head: Snapshot, options: GateOptions
) -> Iterator[GateContext]:
    """A `run_context` with a patch. Raises CodegenieError for one that no tree could hold."""
    with head.at_fault():
        refuse_unsafe_changes(base, head)
    with run_context(repository, base, options) as context:
        given = {part.name: getattr(context, part.name) for part in fields(context) if part.init}
        yield GateContext(head=head, **given)


def judge(
    repository: Repository, base: Snapshot, head: Snapshot, options: GateOptions
) -> VerifyResult:
    """Judge the folder's own project, and each in a subfolder that the patch touches."""
    started = time.monotonic()

    def pass_on(event: Event) -> None:
        if event.event != "gate_finished":
            options.on_event(event)

    result = _judge_all(repository, base, head, replace(options, on_event=pass_on))
    if result.passed and is_below(result.confidence, options.min_confidence):
        result = replace(result, verdict="inconclusive", min_confidence=options.min_confidence)
    options.on_event(Event("gate_finished", None, result.verdict))
    return replace(result, duration_s=round(time.monotonic() - started, 3))


def _judge_all(
    repository: Repository, base: Snapshot, head: Snapshot, options: GateOptions
) -> VerifyResult:
    exclude = load_settings(base, options.settings)[ScanSettings].exclude
    nested, samples = layout_of([base, head], options.task, exclude)
    result = _judge_each(repository, base, head, options, nested)
    changed = touched(base, head, samples, options.task) - {""} if samples else ()
    if names := [folder.rstrip("/") for folder in sorted(changed)]:
        note = f"Examples and fixtures were not installed or tested: {first_few(names)}."
        return replace(result, notes=(*result.notes, note))
    return result


def _judge_each(
    repository: Repository,
    base: Snapshot,
    head: Snapshot,
    options: GateOptions,
    nested: Sequence[str],
) -> VerifyResult:
    if not nested:
        return judge_project(repository, base, head, options, nested)
    folders = touched(base, head, nested, options.task)
    options = replace(options, logs=options.logs or new_log_folder(repository.project))
    results = {}
    if at_fault := _folders_at_fault(options.narrow_to, nested):
        folders = at_fault
    elif projects_at(base, options.task) or projects_at(head, options.task):
        results["."] = judge_project(repository, base, head, options, nested)
    root_counts = bool(results) and not shows_nothing(results["."])
    if "" in folders and (not root_counts or was_idle(base, options.task)):
        folders.update(nested)  # any of them may use what has changed
    for folder in sorted(folders - {""}):
        name = folder.rstrip("/")
        if not options.keep_going and any(r.verdict == "fail" for r in results.values()):
            break
        options.progress(f"Judging {name}")
        logs = Path(options.logs or "", name)
        logs.mkdir(parents=True, exist_ok=True)
        inner = [other.removeprefix(folder) for other in nested if other.startswith(folder)]
        sides = repository.within(folder), base.within(folder), head.within(folder)
        result = judge_project(*sides, replace(options, logs=logs), list(filter(None, inner)))
        results[name] = replace(result, logs=options.logs or logs)
    return results["."] if list(results) == ["."] else combine(results, root_counts)


def _folders_at_fault(earlier: VerifyResult | None, nested: Sequence[str]) -> set[str]:
    """For a narrow run, where only projects in subfolders kept the earlier one from a pass."""
    if earlier is None:
        return set()
    folders = {f"{p.folder}/" for p in earlier.projects if p.verdict == earlier.verdict}
    return folders if folders.issubset(nested) else set()


def judge_project(
    repository: Repository,
    base: Snapshot,
    head: Snapshot,
    options: GateOptions,
    nested: Sequence[str],
) -> VerifyResult:
    """Run the signals of every project that the base has or, if it has none, that the head has."""
    projects = require_projects(base, head, task=options.task)
    signals = signals_of(projects)
    options = replace(options, needs_jail=needs_jail(projects))
    _refuse_unknown_rules(options.waive, signals)
    faults = faults_of(options.narrow_to) if options.narrow_to else {}
    selected = _select(signals, list(faults) or options.only)
    runner = GateRunner(selected, options.keep_going, options.waive, options.on_event)
    with gate_context(repository, base, head, options) as context:
        context.nested, context.faults = tuple(nested), faults
        context.kinds = tuple(signal.kind for signal in selected)
        outcome, results = runner.run(context)
        options.before_closing(context, results)
        if options.kept_by and outcome.verdict == "pass":
            options.kept_by.push(context.cleanup.pop_all())
            check_anew()
    _refuse_latecomers(signals, signals_of(projects))
    ran = [(kind, result.signal) for kind, result in zip(selected, results, strict=True)]
    level, reason = assurance_of(outcome.verdict, ran)
    result = VerifyResult(
        verdict=outcome.verdict,
        confidence=level,
        confidence_reason=reason,
        base=base.label,
        head=head.label,
        scope=projects[0].scope,
        jail=context.jail.name,
        signals=results,
        settings=context.settings.chosen,
        inferred=context.settings.inferred,
        waived=tuple(sorted(set(options.waive))),
        notes=(context.jail.weakness,) if context.jail.weakness else (),
        logs=context.logs,
        duration_s=0,
    )
    return as_narrow(result) if options.narrow_to else result


def _select(signals: list[Registration], only: Sequence[str]) -> list[Registration]:
    if not only:
        return signals
    wanted = set(only)
    for signal in reversed(signals):
        if signal.kind in wanted:
            wanted.update(signal.needs)
    return [signal for signal in signals if signal.kind in wanted]


def _refuse_latecomers(before: list[Registration], now: list[Registration]) -> None:
    for signal in now:
        if signal not in before:
            raise CodegenieError(
                f"The signal {signal.kind} did not run: it was registered after the gate began.",
                f"Import {signal.module} at the top of its plugin's module.",
            )


def _refuse_unknown_rules(rules: Sequence[str], signals: list[Registration]) -> None:
    known = sorted(rule for signal in signals for rule in signal.waivable)
    for rule in rules:
        if rule not in known:
            close = difflib.get_close_matches(rule, known, 1)
            raise CodegenieError(
                f"{rule!r} is not a rule that can be waived.",
                f"Did you mean {close[0]}?" if close else f"These are: {', '.join(known)}.",
            )
