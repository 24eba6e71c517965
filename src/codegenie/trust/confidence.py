"""How much a verdict rests on, and why it is not more."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from codegenie.trust.registry import Registration
from codegenie.trust.scorer import Verdict
from codegenie.trust.signal import Confidence, TrustSignal

LEVELS: tuple[Confidence, ...] = get_args(Confidence)[::-1]
"""The lowest first."""


class Assurance(NamedTuple):
    level: Confidence
    reason: str


def assurance_of(verdict: Verdict, ran: Sequence[tuple[Registration, TrustSignal]]) -> Assurance:
    """A pass is as good as its best proof, and no better than any signal says of itself."""
    if verdict != "pass":
        if verdict == "fail":
            return Assurance("high", "a check failed")
        return Assurance("low", "not all could be checked")
    proofs = [kind for kind, signal in ran if kind.proof and signal.status == "passed"]
    best = max((kind.assures for kind in proofs), key=LEVELS.index)
    names = _listed([kind.title or kind.kind for kind in proofs])
    limits = [Assurance(best, f"{names} passed" if best == "high" else f"only {names} ran")]
    for kind, signal in ran:
        if signal.status == "passed" and signal.confidence in LEVELS:
            limits.append(Assurance(signal.confidence, signal.caveat or signal.summary))
        elif signal.caveat or (kind.proof and signal.status == "skipped"):
            did_not_run = f"{kind.title or kind.kind} did not run"
            limits.append(Assurance("medium", signal.caveat or did_not_run))
    return weakest(limits)


def weakest(assurances: Iterable[Assurance]) -> Assurance:
    """The first of those with the lowest level."""
    return min(assurances, key=lambda assurance: LEVELS.index(assurance.level))


def is_below(level: Confidence, least: Confidence) -> bool:
    return LEVELS.index(level) < LEVELS.index(least)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
