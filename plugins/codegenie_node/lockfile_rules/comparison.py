"""What a rule is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from codegenie import CodegenieError, Snapshot
from codegenie_node.lockfile_rules import registries
from codegenie_node.lockfile_rules.hashes import Hashes, parse_hashes
from codegenie_node.managers.defaults import managers_default
from codegenie_node.managers.protocol import SETTINGS_FILES, PackageManager, manager_of
from codegenie_node.managers.toolchain import Tools
from codegenie_node.project.lockfile import Edge, LockedPackage, Lockfile
from codegenie_node.project.manifest import MANIFEST, Manifest, manifests


class Fault(NamedTuple):
    message: str
    path: str | None
    line: int | None = None


Faults = Iterator[Fault]


@dataclass(frozen=True)
class LockSide:
    """As much of the base or the head as can be read."""

    snapshot: Snapshot
    manifests: tuple[Manifest, ...] = ()
    manager: PackageManager | None = None
    lockfile: Lockfile | None = None
    error: CodegenieError | None = None
    lockfile_path: str | None = None

    @classmethod
    def read(
        cls, snapshot: Snapshot, manager: PackageManager | None = None, path: str | None = None
    ) -> "LockSide":
        """By default with the manager and the lockfile that the project installs with."""
        if MANIFEST not in snapshot or (path and path not in snapshot):
            return cls(snapshot)
        found = manifests(snapshot)  # a broken manifest is bad input, not a finding
        try:
            manager = manager or manager_of(snapshot)
            path = path or manager.lockfile_path(snapshot)
            for settings in SETTINGS_FILES:
                registries.configured_registries(snapshot, settings)
            lockfile = manager.read_lockfile(snapshot, path)
            return cls(snapshot, found, manager, lockfile, lockfile_path=path)
        except CodegenieError as error:
            return cls(snapshot, found, manager, error=error, lockfile_path=path)

    @property
    def packages(self) -> list[LockedPackage]:
        return list(self.lockfile.packages.values()) if self.lockfile else []

    def edges(self) -> Iterator[tuple[Edge, LockedPackage]]:
        """Each dependency of a workspace or a package, with what is locked for it."""
        if lockfile := self.lockfile:
            groups = [*lockfile.importers.values(), *(p.dependencies for p in self.packages)]
            yield from ((e, lockfile.packages[e.target]) for g in groups for e in g if e.target)


@dataclass(frozen=True)
class Comparison:
    base: LockSide
    head: LockSide
    tools: Tools

    @cached_property
    def trusted(self) -> registries.TrustedHosts:
        return registries.TrustedHosts(
            self.base.snapshot, self.base.packages, self.tools, self._own_default
        )

    def _own_default(self) -> str | None:
        manager = self.head.manager
        return managers_default(manager, self.head.snapshot, self.tools) if manager else None

    @cached_property
    def new_packages(self) -> list[LockedPackage]:
        """The head's entries that the base lacks, wherever in the tree they lie."""
        known = set(map(_origin, self.base.packages))
        return [package for package in self.head.packages if _origin(package) not in known]

    def downloads(self) -> Iterator[tuple[LockedPackage, Hashes, Hashes | None]]:
        """Each new entry that should have a hash, its hashes, and the base's for that release."""
        before: dict[tuple[str, str | None], Hashes] = {}
        for package in filter(is_download, self.base.packages):
            release = _release(package)
            before[release] = before.get(release, frozenset()) | parse_hashes(package.integrity)
        for package in filter(is_download, self.new_packages):
            yield package, parse_hashes(package.integrity), before.get(_release(package))

    def fault(self, package: LockedPackage, problem: str) -> Fault:
        """At the package's line in the head's lockfile."""
        name = str(package).removesuffix("@")
        return Fault(f"{name} {problem}.", self.head.lockfile_path, package.line)


def is_download(package: LockedPackage) -> bool:
    """Git sources have no stable hash, and git itself holds a local archive."""
    remote = package.source == "tarball" and "://" in (package.resolved or "")
    return not package.bundled and (package.source == "registry" or remote)


def _release(package: LockedPackage) -> tuple[str, str | None]:
    return package.name, package.version if package.source == "registry" else package.resolved


def _origin(p: LockedPackage) -> tuple[object, ...]:
    return p.name, p.version, p.source, p.resolved, p.integrity, p.bundled
