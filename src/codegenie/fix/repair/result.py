"""What came of asking a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from codegenie.gate.result import VerifyResult
from codegenie.plugins.upgrades import Obstacle, Upgrade
from codegenie.trust import Finding


@dataclass(frozen=True, kw_only=True)
class Attempt:
    number: int
    outcome: str
    """A stable snake_case word: `passed`, or why not."""
    message: str
    summary: str = ""
    """The model's own words, which count for nothing."""
    files: tuple[str, ...] = ()
    """Those that it changed, from the project's folder."""
    gate: VerifyResult | None = None
    """None if it never got as far as the gate."""
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True, kw_only=True)
class HandOver:
    """The upgrade and the best attempt's edits, for a person to finish."""

    attempt: Attempt
    patch: Path
    applies_to: str
    """A commit: the base, or one on the branch."""


@dataclass(frozen=True, kw_only=True)
class Repair:
    upgrade: Upgrade
    model: str
    attempts: tuple[Attempt, ...]
    stopped: Obstacle | None
    """None if the last attempt passed."""
    hand_over: HandOver | None = None

    @property
    def repaired(self) -> bool:
        return self.stopped is None

    @property
    def input_tokens(self) -> int:
        return sum(attempt.input_tokens for attempt in self.attempts)

    @property
    def output_tokens(self) -> int:
        return sum(attempt.output_tokens for attempt in self.attempts)


def faults(gate: VerifyResult | None) -> list[Finding]:
    """The findings that stand in the way of a pass."""
    signals = (result.signal for result in gate.signals) if gate else ()
    failed = (signal for signal in signals if signal.passed is False)
    return [finding for signal in failed for finding in signal.findings if not finding.waived]


def credited(upgrade: Upgrade, repairs: Sequence[Repair]) -> Upgrade:
    """A note outlasts the run, so a later report of the same branch still names the model."""
    for repair in repairs:
        same = repair.upgrade == upgrade and repair.upgrade.ecosystem == upgrade.ecosystem
        if same and repair.repaired:
            files = ", ".join(repair.attempts[-1].files)
            note = f"A model, {repair.model}, edited {files}."
            return replace(upgrade, notes=(*upgrade.notes, note))
    return upgrade
