"""A download of dependencies: the job that a manager is given, and its result."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from codegenie import Completed, Snapshot
from codegenie_node.managers.toolchain import Node, Toolchain, Tools


def records_of(skeleton: Path) -> Path:
    return skeleton.with_name(f"{skeleton.name}.records")


@dataclass(frozen=True, kw_only=True)
class MappedToolchain(Toolchain):
    """One that finds packages by a map, and not in `node_modules`: Yarn's Plug'n'Play."""

    MAP: ClassVar[str] = "map.json"
    """The record that its download leaves, in the form that `package_map` gives."""
    folders: tuple[str, ...]
    """Where the packages are, from the project's folder."""
    loaders: tuple[str, ...]
    """The files that a download may leave to teach Node the map. Node loads the first of them."""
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
    private: bool = False
    """Whether the lockfile is one that we resolved, and not the project's."""

    @property
    def project(self) -> Path:
        return self.root / self.snapshot.repository_path("")

    @property
    def records(self) -> Path:
        """A folder for the manager's notes on this download, which are cached with it."""
        folder = records_of(self.root)
        folder.mkdir(exist_ok=True)
        return folder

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
    """Stands for the project's folder; it holds only what the manager has installed."""
    folders: tuple[str, ...]
    """Those that have a `node_modules`, from `project`."""
    origin: Path
    """Where the project's folder was during the download."""
    unwanted: tuple[str, ...] = ()
    """Committed files that must go: the loaders, where `node_modules` stands in for their map."""
    records: Path = Path()
    """What the manager left in `Download.records`."""
    private: Mapping[str, bytes] = field(default_factory=dict)
    """The lockfile that we resolved, by its name, if `snapshot` has none."""

    @property
    def trees(self) -> list[str]:
        """Each folder that holds packages, from `project`."""
        mapped = self.toolchain.folders if isinstance(self.toolchain, MappedToolchain) else ()
        modules = [posixpath.join(folder, "node_modules") for folder in self.folders]
        return modules + [folder for folder in mapped if (self.project / folder).is_dir()]

    @property
    def loaders(self) -> list[str]:
        """Those of `MappedToolchain.loaders` that the download has left."""
        names = self.toolchain.loaders if isinstance(self.toolchain, MappedToolchain) else ()
        return [name for name in names if (self.project / name).is_file()]
