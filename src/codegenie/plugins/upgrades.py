"""Proposed upgrades, and what a model is told of one. Only the gate approves them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from codegenie.advisories.advisory import ScanFinding
from codegenie.trust import Finding

Subject = tuple[str, str]
"""A vulnerable release: its package and its version."""


@dataclass(frozen=True, order=True)
class Move:
    package: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.package} from {self.old} to {self.new}"


@dataclass(frozen=True, kw_only=True)
class Upgrade:
    """One way to be rid of one vulnerable release. It equals the same plan on a later snapshot."""

    package: str
    version: str
    recipe: str
    """One of its planner's `recipes`."""
    moves: tuple[Move, ...]
    """The releases that it sets out to move. What they need comes along."""
    notes: tuple[str, ...] = ()
    """What else a reviewer must know, such as an override."""
    advisories: tuple[str, ...] = field(default=(), compare=False)
    steps: tuple[object, ...] = field(default=(), compare=False, repr=False)
    """For the planner that made it."""
    ecosystem: str = field(default="", compare=False)
    """Which project it is for. `fix` fills it in."""
    evidence: str | None = field(default=None, compare=False)
    """How far the tests exercised it, by the weakest of its moves. `fix` fills it in."""
    crosses_major: bool = field(default=False, compare=False)
    """A move is to another major version, as a range such as `>=1` allows with any recipe."""
    overrides_major: bool = field(default=False, compare=False)
    """It forces on a package a major version that its authors never said it works with."""
    has_stale_types: bool = field(default=False, compare=False)
    """The project keeps the declarations of an older major, so the type check says little."""
    keeps_ranges: bool = field(default=False, compare=False)
    """Only the lockfile changes, as when a parent moves within the range that there is."""
    doubt: str | None = field(default=None, compare=False)
    """Why its planner expects the gate to reject it. It is best tried apart from the rest."""
    likeness: str = field(default="", compare=False)
    """If the gate rejects it, those that have the same are rejected with no run of their own."""
    faults: tuple[Finding, ...] = field(default=(), compare=False, repr=False)
    """What the gate found wrong with it. `fix` fills it in for a planner's `rejected`."""

    @property
    def subject(self) -> Subject:
        return self.package, self.version

    def __str__(self) -> str:
        return ", ".join(map(str, self.moves))


@dataclass(frozen=True)
class Obstacle:
    reason: str
    """A stable snake_case word."""
    message: str
    """What stands in the way, and what a person can do."""
    blocker: str | None = None
    """The name of the package that holds the fix back, which may be the vulnerable one."""
    step: str | None = None
    """The smallest step that would free it, worded alike for every project that it would free."""
    chain: tuple[str, ...] = ()
    """Each `name@version` from a direct dependency down to the vulnerable release."""


@dataclass(frozen=True)
class Plan:
    upgrades: Sequence[Upgrade]
    """At most one for each subject. They can be applied together."""
    obstacles: Mapping[ScanFinding, Obstacle]
    """For findings that nothing is left to try for."""


@dataclass(frozen=True)
class Cleanup:
    """Overrides to remove or narrow. Every package keeps the version that it has."""

    files: Mapping[str, bytes | None]
    notes: tuple[str, ...]
    """A sentence for each override."""


class Refused(Exception):
    """Upgrades can't be applied as planned. `output` may name the packages at fault."""

    def __init__(
        self,
        reason: str,
        message: str,
        output: str = "",
        *,
        blocker: str | None = None,
        step: str | None = None,
    ) -> None:
        super().__init__(message)
        self.obstacle = Obstacle(reason, message, blocker, step)
        self.output = output


@dataclass(frozen=True)
class UseSite:
    path: str
    line: int
    symbol: str


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known of one package's move. Its texts start with what matters most."""

    package: str
    uses: Sequence[UseSite] = ()
    declarations: str = ""
    """How the package's interface differs."""
    changelog: str = ""
    readme: str = ""
