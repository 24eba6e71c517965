"""codegenie upgrades vulnerable npm dependencies, and proves that a patch is fit to merge.

The names in `__all__` are the public API. Everything else may change in any release.
"""

from codegenie.errors import CodegenieError
from codegenie.exec import Job
from codegenie.gate.context import GateContext
from codegenie.gate.events import Event
from codegenie.gate.plugins import Plugin
from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.gate.verify import verify
from codegenie.trust import Finding, SignalKind, TrustSignal, register_signal_kind

__all__ = [
    "CodegenieError",
    "Event",
    "Finding",
    "GateContext",
    "Job",
    "Plugin",
    "SignalKind",
    "SignalResult",
    "TrustSignal",
    "VerifyResult",
    "register_signal_kind",
    "verify",
]
