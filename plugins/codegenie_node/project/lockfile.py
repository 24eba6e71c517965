"""A lockfile of any package manager, as a graph."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from codegenie_node.project.manifest import Manifest
from codegenie_node.project.spec import Spec

LOCKFILES = {
    "bun": ("bun.lock", "bun.lockb"),
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "npm": ("npm-shrinkwrap.json", "package-lock.json"),
}
"""Where `packageManager` doesn't decide, the first manager with a lockfile does the install."""
LOCKFILE_NAMES = frozenset(name for names in LOCKFILES.values() for name in names)
EdgeKind = Literal["prod", "dev", "optional", "peer"]
Source = Literal["registry", "git", "tarball", "link"]
"""`tarball` is a URL or a local archive; `link` is a folder, such as a workspace."""


@dataclass(frozen=True, slots=True)
class Edge:
    name: str
    """As the dependent calls it, which may be an alias."""
    spec: str
    """The range that it asks for; the exact version where the lockfile records no range."""
    kind: EdgeKind
    target: str | None
    """A key of `Lockfile.packages`, or None if nothing is locked for it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class LockedPackage:
    name: str
    """Its name in the registry, never an alias."""
    version: str
    source: Source = "registry"
    resolved: str | None = None
    """Its URL, if recorded. For a link or a local archive, its path from the project's folder."""
    integrity: str | None = None
    bundled: bool = False
    dependencies: tuple[Edge, ...] = ()
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


@dataclass(frozen=True, kw_only=True)
class Lockfile:
    path: str
    packages: Mapping[str, LockedPackage]
    """By a key that is unique in the lockfile, and that means something only to its manager."""
    importers: Mapping[str, tuple[Edge, ...]]
    """The direct dependencies of the root ("") and of each workspace, by folder."""


def source_of(spec: Spec) -> Source:
    """For a package that does not come from a registry."""
    if spec.kind in ("file", "link"):
        return "link"
    return "git" if spec.kind == "git" else "tarball"


def normal_folder(path: str) -> str:
    """As `Manifest.folder` has it: empty for the root."""
    folder = posixpath.normpath(path)
    return "" if folder == "." else folder


def linked_package(manifest: Manifest, name: str = "", line: int | None = None) -> LockedPackage:
    """A manifest's folder as a lockfile's entry. `name` serves if the manifest has none."""
    return LockedPackage(
        name=manifest.name or name or manifest.folder,
        version=str(manifest.data.get("version", "")),
        source="link",
        resolved=manifest.folder,
        line=line,
    )
