"""Several projects under one folder: which a patch touches, and one result for them all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from codegenie.gate.result import ProjectVerdict, SignalResult, VerifyResult
from codegenie.git import Snapshot, changes_between
from codegenie.plugins.hooks import ProjectFinder
from codegenie.plugins.loading import providers
from codegenie.plugins.scopes import is_excluded, plugins_for, projects_at
from codegenie.text import first_few
from codegenie.trust.confidence import LEVELS, Assurance, weakest
from codegenie.trust.scorer import Verdict
from codegenie.trust.signal import Status

_WORST_STATUS: tuple[Status, ...] = ("failed", "degraded", "passed", "skipped", "not_applicable")
_WORST_VERDICT: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")


class Layout(NamedTuple):
    """Of the subfolders with a project of their own. Each ends in a slash."""

    gated: list[str]
    """Those that get a gate if the patch touches them."""
    samples: list[str]
    """Examples and fixtures, which get none."""


def layout_of(sides: Sequence[Snapshot], task: str, exclude: Sequence[str]) -> Layout:
    """As the last side has them."""
    found = [
        {folder: finder for finder in _finders(task) for folder in finder.folders(side)}
        for side in sides
    ]
    every = {f: finder for one in found for f, finder in one.items() if not is_excluded(f, exclude)}
    left = {f for f in every if any(path.startswith(f) for path in sides[-1].paths)}
    samples = {folder for folder, finder in every.items() if finder.is_sample(folder)}
    if every.keys() - left - samples:  # or a patch could move a project out of its gate's way
        samples &= found[0].keys()
    return Layout(sorted(left - samples), sorted(left & samples))


def nested_projects(sides: Sequence[Snapshot], task: str, exclude: Sequence[str]) -> list[str]:
    return layout_of(sides, task, exclude).gated


def touched(base: Snapshot, head: Snapshot, nested: Sequence[str], task: str) -> set[str]:
    """The folders that hold a change or use one, and "" if there is a change that none holds."""
    changes = changes_between(base, head)
    paths = [path for change in changes for path in (change.old, change.new) if path]
    # Every project around it, since the patch itself may have added the innermost.
    holders = ([folder for folder in nested if path.startswith(folder)] for path in paths)
    found = {folder for folders in holders for folder in folders or [""]} or {""}
    for folder in set(nested) - found:
        used = (f"{f}/" for finder in _finders(task) for f in finder.used_folders(head, folder))
        others = tuple(other for other in used if other != folder)
        if any(path.startswith(others) or "./" in others for path in paths):
            found.add(folder)
    return found


def was_idle(base: Snapshot, task: str) -> bool:
    """Whether the base's root leaves checks to its subfolders. A patch can't make up for that."""
    return not projects_at(base, task) or any(finder.is_idle(base) for finder in _finders(task))


def _finders(task: str) -> list[ProjectFinder]:
    return providers(ProjectFinder, plugins_for(f"{task}--*--*"))


def shows_nothing(result: VerifyResult) -> bool:
    """Whether the project has nothing to run, like a root that only holds shared tools."""
    statuses = {check.signal.status for check in result.signals}
    return result.verdict == "inconclusive" and "degraded" not in statuses


def combine(results: Mapping[str, VerifyResult], root_counts: bool) -> VerifyResult:
    """One entry for each kind of signal, with the worst status. The keys are the folders' names."""
    idle = [name for name, result in results.items() if shows_nothing(result)]
    # The root's checks may cover a folder that has none, such as the manual's.
    left_out = idle if root_counts else ["."]
    counted = {name: result for name, result in results.items() if name not in left_out}
    by_kind: dict[str, dict[str, SignalResult]] = {}
    for name, result in results.items():
        for check in result.signals:
            by_kind.setdefault(check.kind, {})[name] = check
    verdict = min((result.verdict for result in counted.values()), key=_WORST_VERDICT.index)
    level, reason = weakest(
        Assurance(result.confidence, f"{name}: {result.confidence_reason}")
        for name, result in counted.items()
        if result.verdict == verdict
    )
    if verdict == "pass" and root_counts and idle:
        level, reason = "low", f"{first_few(idle)} has nothing to run"
    return replace(
        next(iter(results.values())),
        verdict=verdict,
        confidence=level,
        confidence_reason=reason,
        signals=tuple(map(_combined_signal, by_kind.values())),
        settings={
            key if name == "." else f"{name}: {key}": value
            for name, result in results.items()
            for key, value in result.settings.items()
        },
        inferred=tuple(found for result in results.values() for found in result.inferred),
        notes=tuple(dict.fromkeys(note for result in results.values() for note in result.notes)),
        projects=tuple(
            ProjectVerdict(name, r.verdict, r.confidence) for name, r in counted.items()
        ),
    )


def _combined_signal(checks: Mapping[str, SignalResult]) -> SignalResult:
    signals = {name: check.signal for name, check in checks.items()}
    ranked = sorted(signals, key=lambda name: _WORST_STATUS.index(signals[name].status))
    worst = signals[ranked[0]]
    shown = [name for name in ranked if signals[name].passed is not None] or ranked[:1]
    each = {name: {"status": s.status, **s.details} for name, s in signals.items()}
    levels = [s.confidence for s in signals.values() if s.confidence in LEVELS]
    signal = replace(
        worst,
        details={**worst.details, "projects": each},
        confidence=min(levels, key=LEVELS.index, default=worst.confidence),
        findings=tuple(dict.fromkeys(f for name in ranked for f in signals[name].findings)),
        summary="; ".join(f"{name}: {signals[name].summary}" for name in shown),
        remedy="\n".join(f"In {n}: {signals[n].remedy}" for n in ranked if signals[n].remedy),
    )
    duration = round(sum(check.duration_s for check in checks.values()), 3)
    return SignalResult(checks[ranked[0]].kind, signal, duration)
