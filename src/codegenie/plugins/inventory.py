"""What a project depends on, as a plugin tells it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True, slots=True)
class Dependency:
    """One copy of a published release."""

    package: str
    version: str
    path: str
    """The file that pins it, from the project's folder."""
    line: int | None = None
    production: bool = True
    bundled: bool = False
    workspace: str = ""
    """The folder whose manifest `via` starts from."""
    via: tuple[str, ...] = ()
    """A shortest chain to it, as `name@version`, from a direct dependency. Empty if it is one."""
    dependents: frozenset[str] = frozenset()
    """The names of the packages, and the folders, that ask for this copy."""


@dataclass(frozen=True, order=True)
class Unscanned:
    """A dependency that no advisory can be matched to."""

    package: str
    reason: str


@dataclass(frozen=True)
class Unchecked:
    """A lockfile or a project whose versions are not known, so that no scan can call it clean."""

    path: str
    problem: str
    remedy: str
    package: str | None = None
    """The one dependency that this is about, if it is not about all."""
    production: bool = True


@dataclass(frozen=True, kw_only=True)
class Exemption:
    """Findings that the project has told its own tools to leave out."""

    setting: str
    """Its name and its file, for a report: "auditConfig.ignoreGhsas in package.json"."""
    advisory: str = "*"
    """A glob, for an id or an alias."""
    package: str = "*"
    """A glob, for a name."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Component:
    """A node of the dependency graph: one copy of a package, or a part of the project."""

    name: str
    version: str
    folder: str | None = None
    """That of a workspace, or "" for the project itself. None for a dependency."""
    published: bool = True
    """Whether it is a registry's release."""
    integrity: str | None = None
    """Its archive's digest, in the form of Subresource Integrity."""
    requires: tuple[str, ...] = ()
    """Keys of `Inventory.graph`."""


Release = tuple[str, str]
"""A name and a version."""
ImportCheck = Callable[[Collection[Release], Sequence[str]], Mapping[Release, bool | None]]
"""Whether the project's code imports each release, not counting the folders that follow."""


@dataclass(frozen=True)
class Inventory:
    dependencies: tuple[Dependency, ...] = ()
    unscanned: tuple[Unscanned, ...] = ()
    notes: tuple[str, ...] = ()
    lockfile: str | None = None
    """The file that all this was read from, from the project's folder."""
    unchecked: tuple[Unchecked, ...] = ()
    exemptions: tuple[Exemption, ...] = ()
    graph: Mapping[str, Component] = field(default_factory=dict, compare=False, repr=False)
    imported: ImportCheck | None = field(default=None, compare=False, repr=False)
