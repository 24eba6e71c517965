"""codegenie upgrades vulnerable npm dependencies, and proves that a patch is fit to merge.

The names in `__all__` are the public API. Plugins may also use `codegenie.ext`, which can change in
any release. Everything else is private.
"""

from codegenie.advisories.advisory import ScanFinding
from codegenie.errors import CodegenieError
from codegenie.exec import Completed, Job
from codegenie.fix.api import fix
from codegenie.fix.result import FixResult
from codegenie.gate.result import Event, SignalResult, VerifyResult
from codegenie.gate.verify import verify
from codegenie.git import Change, Snapshot
from codegenie.plugins.context import GateContext
from codegenie.plugins.hooks import Plugin
from codegenie.scan.api import scan
from codegenie.scan.result import ScanResult
from codegenie.trust import Finding, SignalKind, TrustSignal, register_signal_kind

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
