"""An upgrade that the gate rejected, as it is handed to whatever may repair it."""

from collections.abc import Callable
from dataclasses import dataclass

from codegenie.advisories.advisory import ScanFinding
from codegenie.gate.result import VerifyResult
from codegenie.git import Snapshot
from codegenie.plugins.upgrades import Upgrade
from codegenie.text import one_line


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
    """The whole gate, against the base. It runs once for a commit."""


Repairer = Callable[[Broken], Snapshot | None]
"""Returns a commit made by `edit` on `upgraded`. It is kept only if it passes the gate."""


def why_not_passed(gate: VerifyResult, limit: int = 1000) -> str:
    """The first signal that stands in the way, in a line."""
    status = "failed" if gate.verdict == "fail" else "degraded"
    for result in gate.signals:
        if result.signal.status == status:
            remedy = result.signal.remedy.partition("\n")[0] if status == "degraded" else ""
            return one_line(f"{result.kind}: {result.signal.summary}. {remedy}", limit)
    return "there is no type check, build or test to show that the code works. Add one."
