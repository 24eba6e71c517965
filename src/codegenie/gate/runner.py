"""Runs signals in order. It names none of them."""

import os
import time
import traceback
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from codegenie.cache.disk import NO_ROOM, DiskFull
from codegenie.errors import CodegenieError, OutOfMemory
from codegenie.exec.logs import append_to_log
from codegenie.gate.result import Event, Listener, SignalResult
from codegenie.git import Snapshot
from codegenie.plugins.context import GateContext
from codegenie.text import ignore, one_line
from codegenie.trust import Finding, Registration, TrustOutcome, TrustScorer, TrustSignal

_MAX_QUOTED_FILE = 2 * 1024 * 1024
_MAX_QUOTED_LINE = 300
_OUT_OF_MEMORY = "out_of_memory"


@dataclass(frozen=True)
class GateRunner:
    signals: Sequence[Registration]
    keep_going: bool = False
    waive: Collection[str] = ()
    on_event: Listener = ignore

    def run(self, context: GateContext) -> tuple[TrustOutcome, tuple[SignalResult, ...]]:
        results: list[SignalResult] = []
        # Each kind that others can't rest on, and why.
        blame: dict[str, str] = {}
        failed: list[str] = []
        for registration in self.signals:
            kind = registration.kind
            causes = registration.needs if self.keep_going else (*failed, *registration.needs)
            if cause := next((blame[name] for name in causes if name in blame), None):
                blame[kind] = cause
                results.append(SignalResult(kind, TrustSignal.skipped(cause), 0.0))
                self.on_event(Event("signal_skipped", kind, "skipped"))
                continue
            self.on_event(Event("signal_started", kind))
            started = time.monotonic()
            signal = self._waived(_check(registration, context), registration)
            signal = _placed(signal, context.head)
            duration = round(time.monotonic() - started, 3)
            results.append(SignalResult(kind, signal, duration))
            if signal.status == "failed":
                blame[kind] = f"{kind} failed"
                failed.append(kind)
            elif signal.details.get("degraded_reason") == _OUT_OF_MEMORY:
                blame[kind] = f"{kind} ran out of memory"
            self.on_event(Event("signal_finished", kind, signal.status, duration))
        scorer = TrustScorer([signal.kind for signal in self.signals if signal.proof])
        outcome = scorer.score({result.kind: result.signal for result in results})
        self.on_event(Event("gate_finished", None, outcome.verdict))
        return outcome, tuple(results)

    def _waived(self, signal: TrustSignal, registration: Registration) -> TrustSignal:
        rules = registration.waivable.intersection(self.waive)
        findings = tuple(replace(f, waived=f.rule in rules) for f in signal.findings)
        if signal.status == "failed" and findings and all(f.waived for f in findings):
            summary = f"{signal.summary}, all waived".removeprefix(", ")
            return replace(signal, passed=True, findings=findings, summary=summary, remedy="")
        return replace(signal, findings=findings)


def _check(registration: Registration, context: GateContext) -> TrustSignal:
    try:
        signal = registration.check(context)
        if not isinstance(signal, TrustSignal):
            raise TypeError(f"it returned {type(signal).__name__}, not a TrustSignal")
    except OutOfMemory as error:
        return TrustSignal.degraded(_OUT_OF_MEMORY, error.problem.rstrip("."), error.remedy)
    except (CodegenieError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise DiskFull(Path(os.fsdecode(error.filename or context.scratch))) from error
        log, trace = context.logs / "crashes.log", traceback.format_exc()
        append_to_log(log, f"{registration.kind}\n{trace}\n".encode(errors="replace"))
        return TrustSignal.degraded(
            "crashed",
            one_line(f"the check crashed: {type(error).__name__}: {error}"),
            f"Report this to the maintainers of {registration.module}, with {log}.",
        )
    return replace(signal, passed=False) if signal.status == "degraded" else signal


def _placed(signal: TrustSignal, head: Snapshot) -> TrustSignal:
    """Give each finding its source line, and its path from the repository's root."""
    quotable = {f.path for f in signal.findings if f.path and f.line and f.path in head}
    quotable = {path for path in quotable if head.size(path) <= _MAX_QUOTED_FILE}
    head.preload(quotable)
    lines = {path: head.text(path).split("\n") for path in quotable}

    def place(finding: Finding) -> Finding:
        if finding.path is None:
            return finding
        text = lines.get(finding.path, [])
        if finding.source is None and finding.line and 0 < finding.line <= len(text):
            finding = replace(finding, source=text[finding.line - 1][:_MAX_QUOTED_LINE])
        return replace(finding, path=head.repository_path(finding.path or ""))

    return replace(signal, findings=tuple(map(place, signal.findings)))
