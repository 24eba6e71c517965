"""A narrow run: only what failed in an earlier result, to find out which change is at fault.

It is asked for with `GateOptions.narrow_to`, and it never passes.
"""

from collections.abc import Iterator
from dataclasses import replace

from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.trust import Finding, SignalKind, TrustSignal

_NARROW = SignalKind("narrow")
_SUMMARY = "only what failed before was checked again"


def faults_of(earlier: VerifyResult) -> dict[str, TrustSignal]:
    """The signals that failed or, if none did, those that could not be checked. By kind."""
    signals = {str(r.kind): r.signal for r in earlier.signals if r.kind != _NARROW}
    failed = {kind: signal for kind, signal in signals.items() if signal.status == "failed"}
    return failed or {k: s for k, s in signals.items() if s.status == "degraded"}


def clues_in(result: VerifyResult) -> Iterator[Finding]:
    """All that those signals say, with each summary as one more finding."""
    for signal in faults_of(result).values():
        yield from (finding for finding in signal.findings if not finding.waived)
        yield Finding("", f"{signal.summary}\n{signal.remedy}")


def as_narrow(result: VerifyResult) -> VerifyResult:
    """With a signal that says so. A failure stands, and all else is inconclusive."""
    mark = SignalResult(_NARROW, TrustSignal.degraded("narrow_run", _SUMMARY), 0.0)
    result = replace(result, signals=(*result.signals, mark))
    if result.verdict == "fail":
        return result
    return replace(result, verdict="inconclusive", confidence="low", confidence_reason=_SUMMARY)


def unmarked(result: VerifyResult) -> VerifyResult:
    """Without that signal. It is still no pass."""
    return replace(result, signals=tuple(r for r in result.signals if r.kind != _NARROW))


def is_narrow(result: VerifyResult) -> bool:
    return any(check.kind == _NARROW for check in result.signals)


def is_cleared(result: VerifyResult) -> bool:
    """Whether a narrow run found nothing wrong. The whole gate has still to judge that head."""
    return is_narrow(result) and not faults_of(result)
