"""What a scan found."""

from dataclasses import dataclass, field
from datetime import date

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.store import AdvisoryData
from codegenie.advisories.vex import Statement
from codegenie.plugins.inventory import Unchecked, Unscanned
from codegenie.scan.graph import Graph

NEVER = date.max
"""When an ignore expires that has no last day."""


@dataclass(frozen=True)
class IgnoredFinding:
    finding: ScanFinding
    reason: str
    expires: date
    statement: Statement | None = field(default=None, compare=False)
    """The VEX statement that is the reason, if one is."""


@dataclass(frozen=True, kw_only=True)
class ScanResult:
    findings: tuple[ScanFinding, ...]
    """For each lockfile in turn, sorted by package, version and advisory."""
    ignored: tuple[IgnoredFinding, ...]
    filtered: int
    """How many more findings the filters left out."""
    unscanned: tuple[Unscanned, ...]
    scanned: int
    """How many distinct releases were looked up."""
    advisories: AdvisoryData
    notes: tuple[str, ...]
    lockfiles: tuple[str, ...] = ()
    """Those that were read, from the repository's root."""
    unchecked: tuple[Unchecked, ...] = ()
    """What keeps a scan without findings from being an all-clear."""
    graphs: tuple[Graph, ...] = field(default=(), compare=False)
    """One for each lockfile."""

    @property
    def spans_files(self) -> bool:
        """Whether a report must say where each finding is."""
        paths = {*self.lockfiles, *(finding.path for finding in self.findings)}
        return len(paths) > 1

    @property
    def exit_code(self) -> int:
        return 1 if self.findings else 3 if self.unchecked else 0
