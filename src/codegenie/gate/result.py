"""What a gate run tells: its events as it goes, and its result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from codegenie.plugins.context import Inferred
from codegenie.trust import SignalKind, TrustSignal, Verdict
from codegenie.trust.signal import Confidence


@dataclass(frozen=True)
class Event:
    event: Literal["signal_started", "signal_finished", "signal_skipped", "gate_finished"]
    kind: str | None
    status: str | None = None
    """The signal's status; for `gate_finished`, the verdict."""
    duration_s: float | None = None


Listener = Callable[[Event], None]


@dataclass(frozen=True)
class SignalResult:
    """Its findings' paths start at the repository's root."""

    kind: SignalKind
    signal: TrustSignal
    duration_s: float


@dataclass(frozen=True)
class ProjectVerdict:
    folder: str
    """From the folder that was judged, which is "." itself."""
    verdict: Verdict
    confidence: Confidence


@dataclass(frozen=True, kw_only=True)
class VerifyResult:
    verdict: Verdict
    base: str
    """A commit id."""
    head: str
    """A commit id, "working tree" or "patch"."""
    scope: str
    jail: str
    signals: tuple[SignalResult, ...]
    settings: Mapping[str, Any]
    """All that codegenie.toml and `--set` chose, by dotted name."""
    waived: tuple[str, ...]
    notes: tuple[str, ...]
    """What a reader must know to weigh the verdict, such as a weaker jail."""
    logs: Path
    duration_s: float
    confidence: Confidence = "low"
    confidence_reason: str = ""
    """One line, such as "only the build ran"."""
    min_confidence: Confidence | None = None
    """What was asked for, where a pass fell short of it and so became inconclusive."""
    inferred: tuple[Inferred, ...] = ()
    """The settings that were worked out from the base."""
    projects: tuple[ProjectVerdict, ...] = ()
    """Each that was judged, where some lie in subfolders."""

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self.verdict]
