"""codegenie upgrades vulnerable npm dependencies, and proves that a patch is fit to merge.

The names in `__all__` are the public API. Everything else may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from codegenie.errors import CodegenieError
from codegenie.exec import Completed, Job
from codegenie.gate.context import GateContext
from codegenie.gate.events import Event
from codegenie.gate.plugins import Plugin
from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.gate.verify import verify
from codegenie.git import Change, Snapshot
from codegenie.trust import Finding, SignalKind, TrustSignal, register_signal_kind

if TYPE_CHECKING:
    from codegenie.remediate.fix import FixResult, fix
    from codegenie.remediate.scan import ScanFinding, ScanResult, scan

# Imported at first use, so that a command pays only for what it runs.
_LAZY = dict.fromkeys(["ScanFinding", "ScanResult", "scan"], "codegenie.remediate.scan")
_LAZY |= dict.fromkeys(["FixResult", "fix"], "codegenie.remediate.fix")

__all__ = [
    "Change",
    "CodegenieError",
    "Completed",
    "Event",
    "Finding",
    "FixResult",
    "GateContext",
    "Job",
    "Plugin",
    "ScanFinding",
    "ScanResult",
    "SignalKind",
    "SignalResult",
    "Snapshot",
    "TrustSignal",
    "VerifyResult",
    "fix",
    "register_signal_kind",
    "scan",
    "verify",
]

if not TYPE_CHECKING:  # a type checker would let any name through

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)
