"""codegenie upgrades vulnerable npm dependencies, and proves that a patch is fit to merge.

The names in `__all__` are the public API. Plugins may also use `codegenie.ext`, which can change in
any release. Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from codegenie.errors import CodegenieError
from codegenie.exec import Completed, Job
from codegenie.gate.result import Event, SignalResult, VerifyResult
from codegenie.gate.verify import verify
from codegenie.git import Change, Snapshot
from codegenie.plugins.context import GateContext
from codegenie.plugins.hooks import Plugin
from codegenie.trust import Finding, SignalKind, TrustSignal, register_signal_kind

if TYPE_CHECKING:
    from codegenie.advisories.advisory import ScanFinding
    from codegenie.fix.api import fix
    from codegenie.fix.result import FixResult
    from codegenie.scan.api import scan
    from codegenie.scan.result import ScanResult

# Imported at first use, so that a command pays only for what it runs.
_LAZY = {
    "FixResult": "codegenie.fix.result",
    "ScanFinding": "codegenie.advisories.advisory",
    "ScanResult": "codegenie.scan.result",
    "fix": "codegenie.fix.api",
    "scan": "codegenie.scan.api",
}
# `scan` and `fix` are functions here, and folders too. A folder's first import binds its name, so
# have that happen now, and undo it.
for _folder in ("fix", "scan"):
    import_module(f"{__name__}.{_folder}")
    del globals()[_folder]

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
