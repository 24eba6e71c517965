"""A lockfile of any package manager, as a graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Source = Literal["registry", "git", "tarball", "link"]
"""`tarball` is a URL or a local archive; `link` is a folder, such as a workspace."""


@dataclass(frozen=True, slots=True)
class Edge:
    name: str
    """As the dependent calls it, which may be an alias."""
    spec: str
    """The range that it asks for; the exact version where the lockfile records no range."""
    kind: Literal["prod", "dev", "optional", "peer"]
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


@dataclass(frozen=True, kw_only=True)
class Lockfile:
    path: str
    packages: Mapping[str, LockedPackage]
    """By a key that is unique in the lockfile, and that means something only to its manager."""
    importers: Mapping[str, tuple[Edge, ...]]
    """The direct dependencies of the root ("") and of each workspace, by folder."""
