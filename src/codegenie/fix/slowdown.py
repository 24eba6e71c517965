"""Upgrades can pass every check and still make one take minutes, as heavy declarations do."""

from dataclasses import replace

from codegenie.fix.unproven import is_proof
from codegenie.gate.result import VerifyResult

# Wide enough for a busy machine, and for a check that runs the base's side as well.
_FACTOR = 5
_MORE_S = 60
_ADVICE = "Time it by hand before you merge."


def with_slowdowns(gate: VerifyResult, base: VerifyResult | None) -> VerifyResult:
    """With a note for each check that took far longer than in the base's own run."""
    if base is None or any(note.endswith(_ADVICE) for note in gate.notes):
        return gate
    before = {check.kind: check.duration_s for check in base.signals if check.signal.passed}
    notes = [
        f"`{check.kind}` took {check.duration_s:.0f} s, and {old:.0f} s at the base. {_ADVICE}"
        for check in gate.signals
        if is_proof(check.kind) and (old := before.get(check.kind)) is not None
        if check.duration_s > max(_FACTOR * old, old + _MORE_S)
    ]
    return replace(gate, notes=(*notes, *gate.notes))
