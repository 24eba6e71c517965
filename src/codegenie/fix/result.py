"""What `fix` did, and what it left."""

from dataclasses import dataclass, field
from typing import Literal

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.store import AdvisoryData
from codegenie.fix.repair.result import Repair
from codegenie.fix.review import Review
from codegenie.fix.unproven import NotRun, not_run
from codegenie.gate.result import VerifyResult
from codegenie.plugins.inventory import Unchecked, Unscanned
from codegenie.plugins.review import Bundle
from codegenie.plugins.upgrades import Obstacle, Upgrade
from codegenie.scan.graph import Graph
from codegenie.scan.result import IgnoredFinding


@dataclass(frozen=True)
class Rejection:
    """An upgrade that was tried and not kept."""

    upgrade: Upgrade
    obstacle: Obstacle
    gate: VerifyResult | None = None
    """None if it never got as far as the gate."""


@dataclass(frozen=True)
class RemainingFinding:
    finding: ScanFinding
    reason: str
    message: str
    blocker: str | None = None
    """This and the next two are the Obstacle's."""
    step: str | None = None
    chain: tuple[str, ...] = ()


CommitKind = Literal["together", "alone", "overrides", "repair", "bundles", "earlier"]
"""`earlier` stands for the commits up to it, of a run whose record is gone."""


@dataclass(frozen=True)
class FixCommit:
    """One commit of the branch."""

    commit: str
    title: str
    kind: CommitKind
    upgrades: tuple[Upgrade, ...] = ()
    notes: tuple[str, ...] = ()
    """What else it does, such as each override that it removes."""


@dataclass(frozen=True)
class GateRuns:
    whole: int = 0
    """The base's own run is one of them."""
    narrow: int = 0
    """These checked only what had failed before."""

    def __add__(self, other: "GateRuns") -> "GateRuns":
        return GateRuns(self.whole + other.whole, self.narrow + other.narrow)


@dataclass(frozen=True, kw_only=True)
class FixResult:
    base: str
    branch: str | None
    """None if there is nothing to merge."""
    commit: str | None
    changed: bool
    """Whether this run made or moved the branch."""
    dry_run: bool
    upgrades: tuple[Upgrade, ...]
    """Those on the branch; in a dry run, those that would be tried."""
    fixed: tuple[ScanFinding, ...]
    remaining: tuple[RemainingFinding, ...]
    rejected: tuple[Rejection, ...]
    """What was tried for the remaining findings."""
    gate: VerifyResult | None
    """Of `commit` against `base`. With no branch, the run that stopped the work, if one did."""
    stopped: Obstacle | None
    """Why the gate could not judge all upgrades."""
    ignored: tuple[IgnoredFinding, ...]
    unscanned: tuple[Unscanned, ...]
    advisories: AdvisoryData
    notes: tuple[str, ...]
    repairs: tuple[Repair, ...] = ()
    """Each upgrade that this run took to a model."""
    lockfiles: tuple[str, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    graphs: tuple[Graph, ...] = ()
    """What depends on what, on the branch."""
    commits: tuple[FixCommit, ...] = ()
    """The oldest first. Only the last one's files were gated."""
    gate_runs: GateRuns = field(default_factory=GateRuns)
    """Those of this run, without the verdicts that it took from an earlier one."""
    bundles: tuple[Bundle, ...] = ()
    review: Review = field(default_factory=Review)
    filtered: int = 0
    """How many findings the branch has besides `remaining`, which the filters left out."""

    def commit_of(self, upgrade: Upgrade) -> FixCommit | None:
        """The commit that holds one of `upgrades`."""
        for commit in self.commits:
            if any(
                own == upgrade and own.ecosystem == upgrade.ecosystem for own in commit.upgrades
            ):
                return commit
        return None

    @property
    def unproven(self) -> bool:
        """Whether the branch has gone without a check, as `best_effort` allows."""
        return self.branch is not None and self.gate is not None and not self.gate.passed

    @property
    def not_run(self) -> tuple[NotRun, ...]:
        """The checks that an unproven branch has gone without."""
        return not_run(self.gate) if self.gate and self.unproven else ()

    @property
    def exit_code(self) -> int:
        if self.stopped or self.unproven:
            return 3
        return 1 if self.remaining else 3 if self.unchecked else 0
