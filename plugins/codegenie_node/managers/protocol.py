"""The seam between the Node plugin and the plugins for npm, pnpm and Yarn."""

import itertools
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from codegenie import CodegenieError, Completed, Finding, Snapshot
from codegenie.ext import provider
from codegenie_node.project.lockfile import Lockfile
from codegenie_node.project.manifest import (
    MANIFEST,
    enclosing_workspace_root,
    manifests,
    read_manifest,
)
from codegenie_node.project.yaml_file import parse_yaml_mapping

if TYPE_CHECKING:
    from codegenie_node.managers.download import Download
    from codegenie_node.managers.toolchain import Toolchain, Tools
    from codegenie_node.runtime.checkout import Checkout
    from codegenie_node.runtime.tree import Tree

LOCKFILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "npm": ("npm-shrinkwrap.json", "package-lock.json"),
}
OUT_OF_SYNC = "lockfile-out-of-sync"
_MAX_SETTINGS = 100_000


class PackageManager(ABC):
    name: str
    project_faults: re.Pattern[str]
    """Matches the output of a failed download that the project caused, and not the network."""
    editor: str
    """`module:class` of its LockEditor, which only `fix` imports."""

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

    def relink(self, tree: "Tree") -> None:  # noqa: B027
        """Mend the way to each program that the dependencies' install scripts have replaced."""

    def guard_settings(self, base: Snapshot, checkout: "Checkout") -> None:  # noqa: B027
        """Take out of the manager's own settings files what a patch or a script may not set."""

    def script_command(self, toolchain: "Toolchain", script: str) -> list[str]:
        """The command that runs a script of the package.json in the current folder."""
        return [*toolchain.manager, "run", script]


def manager_of(snapshot: Snapshot) -> PackageManager:
    return provider(PackageManager, snapshot)


def parse_settings(text: str, path: str) -> dict[str, Any]:
    """A manager's YAML settings, with booleans, in a form that can be written back as JSON."""
    count = itertools.count()

    def plain(value: Any) -> Any:
        if next(count) > _MAX_SETTINGS:  # aliases can make a small file stand for a huge value
            raise CodegenieError(f"{path} holds more than {_MAX_SETTINGS:,} values.")
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items() if item != ""}
        if isinstance(value, list):
            return [plain(item) for item in value]
        return {"true": True, "false": False}.get(value, value)

    return dict(plain(parse_yaml_mapping(text, path)))


def settings_paths(snapshot: Snapshot, name: str) -> list[str]:
    """Where a manager looks for the file `name`: in the project, its workspaces, and above it."""
    depth = len(Path(snapshot.repository_path("")).parts)
    above = ("../" * level for level in range(1, depth + 1))
    return [posixpath.join(f, name) for f in (*(m.folder for m in manifests(snapshot)), *above)]


def enforce(checkout: "Checkout", path: str, content: bytes | None) -> None:
    """Give a file this content, or delete it for None."""
    if checkout.read(path) != content:
        checkout.clear(path) if content is None else checkout.write(path, content)


def _manager_name(snapshot: Snapshot) -> str | None:
    if MANIFEST not in snapshot:
        return None
    declared = str(read_manifest(snapshot).data.get("packageManager")).partition("@")[0]
    locked = [name for name, paths in LOCKFILES.items() if any(p in snapshot for p in paths)]
    if not locked and (root := enclosing_workspace_root(snapshot)):
        raise CodegenieError(
            f"{snapshot.repository_path('')} is a workspace, and its lockfile is at their root.",
            f"Run codegenie there: {root}",
        )
    if declared in locked or (declared in LOCKFILES and not locked):
        return declared
    return locked[0] if locked else "npm"
