"""The fold from signals to a verdict."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from codegenie.trust.signal import SignalKind, TrustSignal

Verdict = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class TrustOutcome:
    verdict: Verdict

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"


@dataclass(frozen=True)
class TrustScorer:
    """Strict AND: no weights, and no signal makes up for another."""

    proof: Collection[SignalKind] | None = None
    """The kinds of which at least one must have passed. By default, any kind."""

    def score(self, signals: Mapping[SignalKind, TrustSignal]) -> TrustOutcome:
        statuses = {kind: signal.status for kind, signal in signals.items()}
        if "failed" in statuses.values():
            return TrustOutcome("fail")
        proof = statuses if self.proof is None else self.proof
        proven = any(statuses.get(kind) == "passed" for kind in proof)
        checked = proven and "degraded" not in statuses.values()
        return TrustOutcome("pass" if checked else "inconclusive")
