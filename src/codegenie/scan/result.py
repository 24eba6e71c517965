"""What a scan found."""

from dataclasses import dataclass
from datetime import date

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.store import AdvisoryData
from codegenie.plugins.inventory import Unscanned


@dataclass(frozen=True)
class IgnoredFinding:
    finding: ScanFinding
    reason: str
    expires: date


@dataclass(frozen=True, kw_only=True)
class ScanResult:
    findings: tuple[ScanFinding, ...]
    """For each project in turn, sorted by package, version and advisory."""
    ignored: tuple[IgnoredFinding, ...]
    filtered: int
    """How many more findings the filters left out."""
    unscanned: tuple[Unscanned, ...]
    scanned: int
    """How many distinct releases were looked up."""
    advisories: AdvisoryData
    notes: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        return 1 if self.findings else 0
