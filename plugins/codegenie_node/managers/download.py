"""A download of dependencies: the job that a manager is given, and its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from codegenie import Completed, Snapshot
from codegenie_node.managers.toolchain import Node, Toolchain, Tools


@dataclass(frozen=True, kw_only=True)
class MappedToolchain(Toolchain):
    """One that finds packages by a map, and not in `node_modules`: Yarn's Plug'n'Play.

    Its download leaves that map among its records, in the form that `package_map` reads.
    """

    folders: tuple[str, ...]
    """Where the packages are, from the project's folder."""
    loaders: tuple[str, ...]
    """The files that a download may leave to teach Node the map. The first is the one to load."""
    shell: tuple[str, ...]
    """The start of a command line that runs a shell command with the map."""
    plain: Toolchain
    """The same manager, set to fill `node_modules`."""


@dataclass(frozen=True, kw_only=True)
class Download:
    """A skeleton of a project: what a package manager reads, and no script that it could run."""

    snapshot: Snapshot
    root: Path
    toolchain: Toolchain
    tools: Tools
    timeout_s: float = 900

    @property
    def project(self) -> Path:
        return self.root / self.snapshot.repository_path("")

    def run(
        self,
        *args: str,
        env: Mapping[str, str] | None = None,
        home_files: Mapping[str, bytes] | None = None,
        writable: Sequence[Path] = (),
        secrets: Sequence[str] = (),
    ) -> Completed:
        """Run the package manager here, with the network and the user's credentials."""
        return self.tools.online(
            [*self.toolchain.manager, *args],
            self.root,
            cwd=self.project,
            toolchain=self.toolchain,
            env=env,
            home_files=home_files,
            writable=writable,
            secrets=secrets,
            timeout_s=self.timeout_s,
        )


@dataclass(frozen=True, kw_only=True)
class Downloaded:
    """A snapshot's dependencies as they were downloaded. No project code can reach them."""

    snapshot: Snapshot
    node: Node
    toolchain: Toolchain
    key: str
    """The same for the same download."""
    project: Path
    """Stands for the project's folder; it and its workspaces hold only `node_modules`."""
    folders: tuple[str, ...]
    """Those that have a `node_modules`, from `project`."""
    origin: Path
    """Where the project's folder was during the download."""
