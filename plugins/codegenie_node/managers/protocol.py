"""The seam between the Node plugin and the plugins for npm, pnpm, Yarn and Bun."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from codegenie import CodegenieError, Completed, Finding, Plugin, Snapshot
from codegenie.ext import Exemption, Lazy, provider, providers
from codegenie_node.managers.download import Download, Downloaded
from codegenie_node.managers.toolchain import Toolchain, Tools
from codegenie_node.project import npmrc
from codegenie_node.project.formats import managers_text
from codegenie_node.project.lockfile import LOCKFILES, Lockfile
from codegenie_node.project.manifest import (
    MANIFEST,
    PNPM_WORKSPACE,
    enclosing_workspace_root,
    manifests,
    read_manifest,
)

SETTINGS_FILES = (npmrc.NPMRC, ".yarnrc", ".yarnrc.yml", PNPM_WORKSPACE, "bunfig.toml")
OUT_OF_SYNC = "lockfile-out-of-sync"

Writes = Iterable[tuple[str, bytes]]
"""Files to write, each with its path from the project's folder."""
ReadFile = Callable[[str], bytes | None]


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Mismatch(Finding):
    """Where a lockfile and the manifests disagree."""

    package: str | None = None
    """The direct dependency that it is about, if it is about one."""
    production: bool = True
    tolerated: bool = False
    """An install would still bring nothing but what is locked."""


@dataclass(frozen=True, kw_only=True)
class ReleaseAge:
    """A rule against taking releases that were published too recently."""

    seconds: float
    setting: str
    """Its name and its file, for a message: "minimumReleaseAge in pnpm-workspace.yaml"."""
    exempts: Callable[[str, str], bool] = lambda name, version: False


@dataclass(frozen=True, kw_only=True, eq=False)
class PackageManager:
    """What a manager knows. It says what to run and write, and never touches a checkout."""

    name: str
    project_faults: re.Pattern[str]
    """Matches the output of a failed download that the project caused, and not the network."""
    editor: str
    """`module:class` of its LockEditor, which only `fix` imports."""
    lockfiles: Callable[[Snapshot], Sequence[str]] | None = None
    """Those that it would read, the root's first. By default, its first that exists."""
    parse_lockfile: Callable[[Snapshot, str], Lockfile]
    """Raises CodegenieError for one that can't be read."""
    mismatches: Callable[[Snapshot, Lockfile], Iterable[Mismatch]]
    """Each has the rule OUT_OF_SYNC."""
    toolchain: Callable[[Snapshot, Tools], Toolchain]
    """Node, with this manager at the version that the project asks for."""
    download_inputs: Callable[[Snapshot], Iterable[str]] = _nothing
    """What shapes the download where it exists, besides manifests, the lockfile and `.npmrc`."""
    hashes_folders: Callable[[Snapshot], bool] = lambda snapshot: False
    """Whether it locks a `file:` folder by its content, which must then reach it unchanged."""
    download: Callable[[Download], Completed]
    """A frozen install into `node_modules`. It has the network, so no project code may run."""
    resolve: Callable[[Download], Completed]
    """Writes a lockfile for the manifests, keeping what one that is there has. Likewise online."""
    can_resolve: Callable[[Snapshot], bool] = lambda snapshot: True
    """Whether that one lockfile would hold all that the project installs."""
    relocate: Callable[[Downloaded, Path], Writes] = _nothing
    """What makes a copy of the download work in this project folder."""
    check_committed: Callable[[Downloaded, Snapshot, Callable[[], Downloaded]], object] = _nothing
    """Given the head, the base and its download: raises StepFailed over committed install files."""
    dependency_scripts: Callable[[Downloaded], Iterable[list[str]]]
    """The commands that run the dependencies' install scripts, if there are any."""
    relink: Callable[[Downloaded, ReadFile, Callable[[str], bool]], Writes] = _nothing
    """What mends the way to each program that those scripts have replaced by a native one."""
    trusted_settings: Callable[[Snapshot, Snapshot], Iterable[tuple[str, bytes | None]]] = _nothing
    """Given the base and a side, what its own settings files must hold. None deletes one."""
    connection: Callable[[Tools], npmrc.Entries] = lambda tools: {}
    """The registries and credentials in its own settings, the user's and the base's, as npm's."""
    release_age: Callable[[Tools], ReleaseAge | None] = lambda tools: None
    """The rule that it would apply, by the user's settings and the base's."""
    audit_exemptions: Callable[[Snapshot], Iterable[Exemption]] = _nothing
    """What the project tells its own `audit` command to leave out."""

    def lockfile_paths(self, snapshot: Snapshot) -> Sequence[str]:
        if self.lockfiles:
            return self.lockfiles(snapshot)
        return [path for path in LOCKFILES[self.name] if path in snapshot][:1]

    def lockfile_path(self, snapshot: Snapshot) -> str | None:
        """The one in the project's own folder."""
        return next((path for path in self.lockfile_paths(snapshot) if "/" not in path), None)

    def read_lockfile(self, snapshot: Snapshot, path: str | None = None) -> Lockfile | None:
        """By default the project's own, if it has one. Raises CodegenieError."""
        with snapshot.at_fault():
            path = path or self.lockfile_path(snapshot)
            for name in (*SETTINGS_FILES, path):
                if name and name in snapshot:
                    managers_text(snapshot, name)
            return self.parse_lockfile(snapshot, path) if path else None


def manager_plugin(name: str, manager: str) -> Plugin:
    """The plugin for the projects that use a manager. `manager` is its `module:attribute`."""
    return Plugin(
        scope=f"vulnerability-remediation--node--{name}",
        detect=lambda snapshot: _manager_name(snapshot) == name,
        provides=[Lazy(PackageManager, manager)],
    )


def manager_of(snapshot: Snapshot) -> PackageManager:
    return provider(PackageManager, snapshot)


def managers_with_lockfile(snapshot: Snapshot, folder: str = "") -> list[str]:
    """Their names, in the order of LOCKFILES."""
    return [
        name
        for name, files in LOCKFILES.items()
        if any(posixpath.join(folder, file) in snapshot for file in files)
    ]


def lacks_lockfile(snapshot: Snapshot) -> bool:
    """Whether it has dependencies and no lockfile, and its manager can make a private one."""
    if MANIFEST not in snapshot:
        return False
    manager = manager_of(snapshot)
    unlocked = not manager.lockfile_paths(snapshot) and needs_lockfile(snapshot)
    return unlocked and manager.can_resolve(snapshot)


def needs_lockfile(snapshot: Snapshot) -> bool:
    """Whether it has dependencies, other than those of workspaces with lockfiles of their own."""
    apart = [m for m in manifests(snapshot)[1:] if managers_with_lockfile(snapshot, m.folder)]
    return any(manifest.dependencies for manifest in manifests(snapshot) if manifest not in apart)


def other_lockfiles(snapshot: Snapshot) -> dict[str, PackageManager]:
    """Those that some manager would read, besides the one that the project installs from."""
    own = manager_of(snapshot)
    alone = set(managers_with_lockfile(snapshot)) <= {own.name}  # so the others stay unloaded
    managers = [own] if alone else providers(PackageManager)
    found = {path: manager for manager in managers for path in manager.lockfile_paths(snapshot)}
    found.pop(own.lockfile_path(snapshot) or "", None)
    return found


def _manager_name(snapshot: Snapshot) -> str | None:
    if MANIFEST not in snapshot:
        return None
    declared = str(read_manifest(snapshot).data.get("packageManager")).partition("@")[0]
    locked = managers_with_lockfile(snapshot)
    if not locked and (root := enclosing_workspace_root(snapshot)):
        raise CodegenieError(
            f"{snapshot.repository_path('')} is a workspace, and its lockfile is at their root.",
            f"Run codegenie there: {root}",
        )
    if declared in locked or (declared in LOCKFILES and not locked):
        return declared
    return locked[0] if locked else "pnpm" if PNPM_WORKSPACE in snapshot else "npm"
