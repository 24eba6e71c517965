"""The seam between the Node plugin and the plugins for npm, pnpm and Yarn."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from codegenie.exec import Completed
from codegenie.gate.plugins import provider
from codegenie.git import Snapshot
from codegenie.trust import Finding
from codegenie_node.lockfile import Lockfile
from codegenie_node.manifest import MANIFEST, read_manifest

if TYPE_CHECKING:
    from codegenie_node.checkout import Checkout
    from codegenie_node.download import Download
    from codegenie_node.toolchain import Toolchain, Tools
    from codegenie_node.tree import Tree

LOCKFILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "npm": ("npm-shrinkwrap.json", "package-lock.json"),
}
OUT_OF_SYNC = "lockfile-out-of-sync"


class PackageManager(ABC):
    name: str
    project_faults: re.Pattern[str]
    """Matches the output of a failed download that the project caused, and not the network."""

    def detect(self, snapshot: Snapshot) -> bool:
        return _manager_name(snapshot) == self.name

    def lockfile_path(self, snapshot: Snapshot) -> str | None:
        return next((path for path in LOCKFILES[self.name] if path in snapshot), None)

    @abstractmethod
    def read_lockfile(self, snapshot: Snapshot) -> Lockfile | None:
        """None if there is none. One that can't be read is a CodegenieError."""

    @abstractmethod
    def mismatches(self, snapshot: Snapshot, lockfile: Lockfile) -> Iterable[Finding]:
        """Where the lockfile and the manifests disagree. Each has the rule OUT_OF_SYNC."""

    @abstractmethod
    def toolchain(self, snapshot: Snapshot, tools: "Tools") -> "Toolchain":
        """Node, with this manager at the version that the project asks for."""

    @abstractmethod
    def download_inputs(self, snapshot: Snapshot) -> Iterable[str]:
        """Files that shape the download, besides manifests, the lockfile and `.npmrc`."""

    @abstractmethod
    def download(self, download: "Download") -> Completed:
        """A frozen install into `node_modules`. It has the network, so no project code may run."""

    @abstractmethod
    def dependency_scripts(self, tree: "Tree") -> Iterable[list[str]]:
        """The commands that run the dependencies' install scripts, if there are any."""

    def relocate(self, tree: "Tree", origin: Path) -> None:  # noqa: B027
        """Mend absolute paths in a fresh copy of what was downloaded into `origin`."""

    def guard_settings(self, base: Snapshot, checkout: "Checkout") -> None:  # noqa: B027
        """Take out of the manager's own settings files what a patch or a script may not set."""

    def script_command(self, toolchain: "Toolchain", script: str) -> list[str]:
        """The command that runs a script of the package.json in the current folder."""
        return [*toolchain.manager, "run", script]


def manager_of(snapshot: Snapshot) -> PackageManager:
    return provider(PackageManager, snapshot)


def _manager_name(snapshot: Snapshot) -> str | None:
    if MANIFEST not in snapshot:
        return None
    declared = str(read_manifest(snapshot).data.get("packageManager")).partition("@")[0]
    locked = [name for name, paths in LOCKFILES.items() if any(p in snapshot for p in paths)]
    if declared in locked or (declared in LOCKFILES and not locked):
        return declared
    return locked[0] if locked else "npm"
