"""What one check found."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NewType

SignalKind = NewType("SignalKind", str)
Status = Literal["passed", "failed", "degraded", "not_applicable", "skipped"]
Confidence = Literal["high", "medium", "low"]


@dataclass(frozen=True)
class Finding:
    """One fault, and its place. A signal gives `path` from the project's folder."""

    rule: str
    message: str
    path: str | None = None
    line: int | None = None
    _: KW_ONLY
    column: int | None = None
    source: str | None = None
    """The text of the line. The runner fills it in from the head."""
    waived: bool = False


@dataclass(frozen=True)
class TrustSignal:
    """A check's result. `details` holds JSON values."""

    passed: bool | None
    details: Mapping[str, Any] = field(default_factory=dict)
    confidence: Confidence = "high"
    _: KW_ONLY
    findings: Sequence[Finding] = ()
    summary: str = field(default="", compare=False)
    """One line for a person."""
    remedy: str = field(default="", compare=False)
    """What that person can do next."""
    caveat: str = field(default="", compare=False)
    """Why a pass has less than high confidence, in a few words."""

    @classmethod
    def degraded(
        cls, reason: str, summary: str, remedy: str = "", **details: object
    ) -> "TrustSignal":
        """This should be checked, but could not be. `reason` is a stable snake_case word."""
        details = {"degraded_reason": reason, **details}
        return cls(False, details, "medium", summary=summary, remedy=remedy)

    @classmethod
    def not_applicable(cls, summary: str) -> "TrustSignal":
        """There is nothing to check, at the base or at the head."""
        return cls(None, summary=summary)

    @classmethod
    def skipped(cls, reason: str) -> "TrustSignal":
        return cls(None, {"skipped_reason": reason}, summary=reason)

    @property
    def status(self) -> Status:
        if "degraded_reason" in self.details:
            return "degraded"
        if self.passed is None:
            return "skipped" if "skipped_reason" in self.details else "not_applicable"
        return "passed" if self.passed is True else "failed"
