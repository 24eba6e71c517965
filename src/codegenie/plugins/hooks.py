"""Every seam that a plugin can fill.

To add a signal                     use `register_signal_kind`
To recognise a project              set `Plugin.detect`; for those in subfolders, a `ProjectFinder`
To add settings, flags or commands  set `Plugin.settings`, `.flags` or `.commands`
To work settings out from the base  provide a `SettingsSource`
To list a project's dependencies    provide an `InventoryReader`, which names its `Ecosystem`
To propose upgrades                 provide an `Upgrader`, which makes a `Planner`
To inform a model's repair          provide an `EvidenceSource`
To rebuild committed output         provide a `Bundler`
To quote packages' changelogs       provide a `ChangelogSource`
To add to `codegenie doctor`        provide a `Doctor`
To add to Node projects             see its `PackageManager`, `Runtime`, `Checker` and `Service`
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.ranges import Ecosystem
from codegenie.advisories.store import AdvisoryStore
from codegenie.errors import CodegenieError
from codegenie.git import Repository, Snapshot
from codegenie.plugins.context import GateContext, Inferred, RunContext
from codegenie.plugins.inventory import Inventory
from codegenie.plugins.review import Bundle, Changelog, Rebuild
from codegenie.plugins.upgrades import Cleanup, Evidence, Move, Plan, Upgrade
from codegenie.trust import Finding, TrustSignal


@dataclass(frozen=True)
class SettingFlag:
    """A flag of the gate's commands that is short for `--set SETTING=CHOICE`."""

    name: str
    setting: str
    choices: Sequence[str]
    help: str


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """What an entry point in the group `codegenie.plugins` refers to."""

    scope: str
    """`task--language--build tool`. Any part may be `*`."""
    detect: Callable[[Snapshot], bool] | None = None
    """Whether a project has this scope. Without it, the plugin only joins others' projects."""
    settings: Mapping[str, type] = field(default_factory=dict)
    """Its tables of codegenie.toml, each a dataclass whose fields all have defaults."""
    commands: Mapping[str, str] = field(default_factory=dict)
    """Its commands, each as `module:attribute` of a click command."""
    provides: Sequence[object] = ()
    """Instances of the seams' classes, each perhaps `Lazy`."""
    flags: Sequence[SettingFlag] = ()
    needs_jail: bool = True
    """If none of a run's plugins does, no jail is chosen, and `context.jail` runs nothing."""

    def __post_init__(self) -> None:
        if len(parts := self.scope.split("--")) != 3 or not all(parts):
            raise ValueError(f"the scope {self.scope!r} is not task--language--build tool")


@dataclass(frozen=True)
class Lazy:
    """In `provides`, an instance of `seam` that is imported only by the commands that need it."""

    seam: type
    target: str
    """`module:attribute` of the instance, or of a class that takes no arguments."""

    @cached_property
    def instance(self) -> object:
        found = resolve_name(self.target)
        return found() if isinstance(found, type) else found


class ProjectFinder(ABC):
    """Points at the folders in which `Plugin.detect` may find further projects."""

    @abstractmethod
    def folders(self, snapshot: Snapshot) -> Iterable[str]:
        """The subfolders that have an install of their own, each ending in a slash."""

    def is_sample(self, folder: str) -> bool:
        """Whether it is an example or a fixture, which is scanned but gets no gate of its own."""
        return False

    def is_idle(self, snapshot: Snapshot) -> bool:
        """Whether the snapshot's own folder has a project that leaves its checks to subfolders."""
        return False

    def used_folders(self, snapshot: Snapshot, folder: str) -> Iterable[str]:
        """Those whose code the project in `folder` takes in, each without a slash at its end."""
        return ()


class SettingsSource(ABC):
    """Works out what a project needs from its own files, so that nobody has to write it down."""

    @abstractmethod
    def infer(self, base: Snapshot) -> Iterable[Inferred]:
        """Of two for one setting, the first counts. codegenie.toml and `--set` overrule both."""


class InventoryReader(ABC):
    """Says which releases a project depends on."""

    ecosystem: Ecosystem
    installed_folders: tuple[str, ...] = ()
    """Names of folders that hold installed code, and nothing of the project's."""
    lockfile_names: Collection[str] = ()
    """A scan accounts for every file with one of these names."""

    @abstractmethod
    def read(self, snapshot: Snapshot) -> Inventory:
        """What the project installs. Raises CodegenieError if the versions can't be known."""

    def other_lockfiles(self, snapshot: Snapshot) -> Mapping[str, Callable[[], Inventory]]:
        """How to read each further lockfile of the project that some tool would install from."""
        return {}

    def must_resolve(self, snapshot: Snapshot) -> bool:
        """Whether it has no lockfile, so that `resolve` takes the place of `read`."""
        return False

    def resolve(self, snapshot: Snapshot, context: RunContext) -> Inventory:
        """What an install would bring today, with the base's versions where nothing changed."""
        return self.read(snapshot)


@dataclass(frozen=True)
class Scout:
    """A quick part of the signal `kind`, for a batch whose run the signal `after` has ended."""

    kind: str
    after: str
    check: Callable[[GateContext], TrustSignal]
    """If it fails, the next candidates of its `culprits` are tried first."""


class Planner(ABC):
    """Proposes upgrades for one run. A registry that can't be reached is a CodegenieError."""

    recipes: Sequence[str]
    """Its ways to upgrade, the least invasive first. A failed batch is blamed on the last."""
    outside_reasons: Collection[str] = ()
    """The reasons for a degraded signal that say nothing about the patch."""
    scouts: Sequence[Scout] = ()
    fetch_needs: Sequence[str] = ()
    """The quick signals that must have nothing against a draft, before `fetch` is asked."""

    @property
    @abstractmethod
    def environment(self) -> str:
        """The tools on this machine that a verdict depends on."""

    @abstractmethod
    def plan(
        self, snapshot: Snapshot, findings: Sequence[ScanFinding], rejected: Collection[Upgrade]
    ) -> Plan:
        """The least invasive upgrade for each subject, among those not `rejected`."""

    @abstractmethod
    def apply(self, snapshot: Snapshot, upgrades: Sequence[Upgrade]) -> Mapping[str, bytes | None]:
        """The files that change, for upgrades that were planned on `snapshot`. Raises Refused.

        None deletes a file.
        """

    @abstractmethod
    def suspects(
        self, snapshot: Snapshot, upgrades: Sequence[Upgrade], findings: Sequence[Finding]
    ) -> Sequence[Upgrade]:
        """Those that a failure points at. A wrong guess costs time, and nothing else."""

    def culprits(
        self, snapshot: Snapshot, upgrades: Sequence[Upgrade], findings: Sequence[Finding]
    ) -> Mapping[Upgrade, Sequence[Finding]]:
        """Those that findings point at beyond doubt, with them. They get no run of their own."""
        return {}

    def fetch(self, snapshot: Snapshot) -> None:
        """Download what the gate will need for a draft. It must run none of it."""
        return

    def cleanup(self, snapshot: Snapshot) -> Cleanup | None:
        """The overrides that `snapshot` no longer needs. None if it needs them all."""
        return None

    def learn(self, signals: Mapping[str, TrustSignal]) -> bool:
        """Whether this failed gate run has shown it releases to avoid, so that it plans anew.

        It must not say so twice for the same signals.
        """
        return False

    def evidence(self, upgrade: Upgrade, signals: Mapping[str, TrustSignal]) -> str | None:
        """How far the tests in this gate run exercised an upgrade, if that is known."""
        return None


class Upgrader(ABC):
    """Makes the Planner for a run of `fix`."""

    @abstractmethod
    def planner(self, repository: Repository, context: RunContext, store: AdvisoryStore) -> Planner:
        """`context` and `store` stay open for as long as the planner is used."""


class EvidenceSource(ABC):
    """Tells a model what an upgrade changed, and keeps it to the project's own source."""

    rules: str
    """For the model: which files it may edit, and what gets a patch rejected."""
    installed_folders: tuple[str, ...] = ()
    """Names of folders that hold installed code, and nothing of the project's."""
    beyond_source: Collection[str] = ()
    """Kinds of signal that, once an upgrade has failed them, no edit to the source can satisfy."""

    @abstractmethod
    def gather(
        self, context: RunContext, upgraded: Snapshot, moves: Sequence[Move]
    ) -> list[Evidence]:
        """`upgraded` is the base with the moves. Raises CodegenieError if it can't be installed."""

    @abstractmethod
    def protection(self, snapshot: Snapshot) -> Callable[[str], str | None]:
        """Says what a path is, such as "a test", unless it is the project's own source."""


class Bundler(ABC):
    """Rebuilds the committed output that holds the code of dependencies."""

    @abstractmethod
    def rebuild(self, context: RunContext, upgraded: Snapshot) -> Rebuild:
        """`upgraded` is the base with upgrades. A failure is a bundle that is not rebuilt."""

    @abstractmethod
    def outdated(self, context: RunContext, upgraded: Snapshot) -> list[Bundle]:
        """Those that may hold old code, for when there is no time to build anything."""


class ChangelogSource(ABC):
    """Tells a reviewer what the makers of a package say that an upgrade breaks."""

    @abstractmethod
    def changelogs(
        self, context: RunContext, upgraded: Snapshot, moves: Sequence[Move]
    ) -> list[Changelog]:
        """`upgraded` is the base with the moves. A failure is a changelog's `gap`."""


@dataclass(frozen=True)
class Diagnosis:
    """One line of `codegenie doctor`."""

    name: str
    ok: bool
    summary: str
    remedy: str = ""

    @classmethod
    def of(cls, name: str, error: CodegenieError) -> "Diagnosis":
        return cls(name, False, error.problem, error.remedy)


class Doctor(ABC):
    """Checks that this machine has the plugin's tools."""

    @abstractmethod
    def diagnose(self) -> Iterable[Diagnosis]: ...
