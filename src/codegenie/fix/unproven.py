"""`--best-effort`: which checks an upgrade may go without."""

from collections.abc import Iterator
from typing import NamedTuple

from codegenie.gate.result import VerifyResult
from codegenie.trust import REGISTRY, SignalKind


class NotRun(NamedTuple):
    """A check that an unproven branch has gone without."""

    kind: str
    reason: str
    message: str


def is_proof(kind: SignalKind) -> bool:
    return kind not in REGISTRY or REGISTRY[kind].proof


def lacks_no_more(gate: VerifyResult, base: VerifyResult) -> bool:
    """Whether nothing failed, and what could not be checked is the same, for the same reason."""
    undecided = gate.verdict == base.verdict == "inconclusive"
    return undecided and set(_doubts(gate)) <= set(_doubts(base))


def _doubts(gate: VerifyResult) -> Iterator[tuple[str, str, str]]:
    for result in gate.signals:
        details = result.signal.details
        for folder, own in (details["projects"] if gate.projects else {".": details}).items():
            if reason := own.get("degraded_reason"):
                yield result.kind, folder, reason


def not_run(gate: VerifyResult) -> tuple[NotRun, ...]:
    """What kept an inconclusive run from a pass."""
    lacking = [r for r in gate.signals if r.signal.status in ("degraded", "skipped")]
    absent = [r for r in gate.signals if is_proof(r.kind) and r.signal.passed is None]
    return tuple(
        NotRun(r.kind, r.signal.details.get("degraded_reason", r.signal.status), r.signal.summary)
        for r in lacking or absent
    )
