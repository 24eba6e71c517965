"""The ordered stream of what a gate run is doing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Event:
    event: Literal["signal_started", "signal_finished", "signal_skipped", "gate_finished"]
    kind: str | None
    status: str | None = None
    """The signal's status; for `gate_finished`, the verdict."""
    duration_s: float | None = None


Listener = Callable[[Event], None]
