"""Which releases the head locks and the base does not."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from codegenie import CodegenieError, Snapshot
from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.resolution import with_lockfile
from codegenie_node.managers.toolchain import StepFailed, Tools
from codegenie_node.project.lockfile import LockedPackage, Lockfile
from codegenie_node.project.manifest import MANIFEST


@dataclass(frozen=True, kw_only=True)
class NewlyLocked:
    package: LockedPackage
    path: str | None
    """Its lockfile, unless that is one that we resolved."""
    direct: bool
    at_base: tuple[LockedPackage, ...]
    """The base's releases of the same package."""


def newly_locked(head: Snapshot, tools: Tools) -> list[NewlyLocked]:
    """Raises CodegenieError or StepFailed if the head's versions can't be told."""
    lockfiles = _lockfiles(head, tools)
    before: dict[str, dict[str, LockedPackage]] = {}
    with suppress(CodegenieError, StepFailed):  # then nothing vouches for any of the head's
        for lockfile in _lockfiles(tools.base, tools):
            for _, package in _published(lockfile):
                before.setdefault(package.name, {})[package.version] = package
    found: dict[str, NewlyLocked] = {}
    for lockfile in lockfiles:
        direct = {edge.target for edges in lockfile.importers.values() for edge in edges}
        for key, package in _published(lockfile):
            old = before.get(package.name, {})
            if package.version not in old and (key in direct or str(package) not in found):
                found[str(package)] = NewlyLocked(
                    package=package,
                    path=lockfile.path if lockfile.path in head else None,
                    direct=key in direct,
                    at_base=tuple(old.values()),
                )
    return list(found.values())


def _lockfiles(snapshot: Snapshot, tools: Tools) -> list[Lockfile]:
    if MANIFEST not in snapshot:
        return []
    manager, locked = manager_of(snapshot), with_lockfile(snapshot, tools)
    read = (manager.read_lockfile(locked, path) for path in manager.lockfile_paths(locked))
    return [lockfile for lockfile in read if lockfile]


def _published(lockfile: Lockfile) -> Iterator[tuple[str, LockedPackage]]:
    """A bundled package comes inside another's archive, and its name may be in no registry."""
    return (
        (k, p) for k, p in lockfile.packages.items() if p.source == "registry" and not p.bundled
    )
