"""An upgrade that the gate rejected, as it is handed to whatever may repair it."""

from collections.abc import Callable
from dataclasses import dataclass

from codegenie.advisories.advisory import ScanFinding
from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.git import Snapshot
from codegenie.plugins.upgrades import Upgrade
from codegenie.text import one_line
from codegenie.trust import REGISTRY, TrustSignal


@dataclass(frozen=True, kw_only=True)
class Broken:
    """An upgrade that the gate rejected, when no recipe is left for it."""

    base: Snapshot
    before: Snapshot
    """The base with all that has passed so far."""
    upgraded: Snapshot
    """`before` with the upgrade."""
    upgrade: Upgrade
    findings: tuple[ScanFinding, ...]
    """Those that it removes."""
    gate: VerifyResult
    edit: Callable[[Snapshot, dict[str, bytes | None], str], Snapshot]
    """`Repository.edit`."""
    judge: Callable[[Snapshot], VerifyResult]
    """The whole gate, against the base. It runs once for the same files."""


Repairer = Callable[[Broken], Snapshot | None]
"""Returns a commit made by `edit` on `upgraded`. It is kept only if it passes the gate."""


def signals_of(gate: VerifyResult) -> dict[str, TrustSignal]:
    return {result.kind: result.signal for result in gate.signals}


def why_not_passed(gate: VerifyResult, limit: int = 1000) -> str:
    """The first signal that stands in the way, in a line."""
    status = "failed" if gate.verdict == "fail" else "degraded"
    for result in gate.signals:
        if result.signal.status == status:
            remedy = result.signal.remedy.partition("\n")[0]
            more = remedy if status == "degraded" else _to_waive(result)
            return one_line(f"{result.kind}: {result.signal.summary}. {more}", limit)
    return "there is no type check, build or test to show that the code works. Add one."


def _to_waive(result: SignalResult) -> str:
    """The first finding that a person could accept. A count is too little to decide on."""
    rules = REGISTRY[result.kind].waivable if result.kind in REGISTRY else ()
    for finding in result.signal.findings:
        if finding.rule in rules and not finding.waived:
            place = ":".join(str(part) for part in (finding.path, finding.line) if part)
            return f"{finding.rule}{f' at {place}' if finding.path else ''}: {finding.message}"
    return ""
