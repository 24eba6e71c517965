"""What the planner must know of a package manager to read a project's lockfile and overrides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from codegenie import Snapshot
from codegenie_node.project.lockfile import LockedPackage, Lockfile
from codegenie_node.project.semver import intersects, is_range, satisfies


@dataclass(frozen=True)
class Setting:
    """A range in one of the project's own JSON or YAML files."""

    path: str
    keys: tuple[str, ...]
    spec: str


@dataclass(frozen=True)
class Forced:
    """An override that the project has."""

    name: str
    setting: Setting
    parent: str | None = None
    selector: str = ""
    parent_selector: str = ""
    by_range: bool = False
    """Whether the parent is selected by the range that it is asked for with, not its version."""

    def takes_parent(self, name: str, version: str, asked: str | None = None) -> bool:
        """Whether it holds under this release. `asked` is the range that led to it, if known."""
        selector = self.parent_selector.removeprefix("npm:")
        if not selector or not is_range(selector):
            return self.parent in (None, name)
        fits = (
            intersects(asked, selector) if self.by_range and asked else satisfies(version, selector)
        )
        return self.parent == name and fits


class LockFormat(ABC):
    records_ranges = True
    """Whether the lockfile has the ranges that packages ask for."""
    records_peers = True
    """Whether its graph has the edges to peers."""
    shares_copies = False
    """Whether a dependency that moves for one dependent moves for the others too."""

    @abstractmethod
    def forced(self, snapshot: Snapshot) -> Iterable[Forced]:
        """The overrides that the project has."""

    def require_support(self, lockfile: Lockfile) -> None:  # noqa: B027
        """Raise CodegenieError if no upgrade may be planned. It comes before any lookup."""

    def catalog(self, snapshot: Snapshot, name: str, catalog: str) -> Setting | None:
        """The range that `catalog:` stands for."""
        return None

    def patch_of(
        self, snapshot: Snapshot, lockfile: Lockfile, package: LockedPackage
    ) -> str | None:
        """The file with which the manager's settings patch this release, and no later one."""
        return None

    def engines(self, lockfile: Lockfile, key: str) -> object:
        """A copy's `engines`, where the lockfile records that."""
        return None

    def hides_bundles(self, lockfile: Lockfile) -> bool:
        """Whether it lists a bundled dependency like any other, though the archive's is used."""
        return False

    def sealed(self, lockfile: Lockfile, key: str) -> bool:
        """Whether another package decides this copy's version, whatever the lockfile says."""
        return lockfile.packages[key].bundled
