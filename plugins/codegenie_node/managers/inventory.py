"""A Node project's dependencies, from the lockfile of whichever package manager it uses."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from codegenie import CodegenieError, Snapshot
from codegenie.ext import Dependency, Inventory, InventoryReader, Unchecked, Unscanned
from codegenie_node.managers.protocol import (
    Mismatch,
    PackageManager,
    manager_of,
    needs_lockfile,
    other_lockfiles,
)
from codegenie_node.managers.usage import component_graph, imported_releases
from codegenie_node.project.lockfile import LOCKFILE_NAMES, Edge, LockedPackage, Lockfile
from codegenie_node.project.manifest import Manifest, manifests
from codegenie_node.project.semver import NPM, is_version

_Route = tuple[str, tuple[str, ...]]
"""A workspace's folder, and the packages between it and a dependency."""
_REASONS = {
    "git": "it comes from git",
    "tarball": "it comes from a tarball",
    "link": "it is a link to a folder",
}
_MAX_ROUTE = 50


class NodeInventory(InventoryReader):
    ecosystem = NPM
    installed_folders = ("node_modules",)
    lockfile_names = LOCKFILE_NAMES

    def read(self, snapshot: Snapshot) -> Inventory:
        return _inventory(snapshot, manager_of(snapshot))

    def other_lockfiles(self, snapshot: Snapshot) -> Mapping[str, Callable[[], Inventory]]:
        others = other_lockfiles(snapshot).items()
        return {path: partial(_inventory, snapshot, manager, path) for path, manager in others}


def _inventory(snapshot: Snapshot, manager: PackageManager, path: str | None = None) -> Inventory:
    lockfile = manager.read_lockfile(snapshot, path)
    if lockfile is None:
        if needs_lockfile(snapshot):
            raise CodegenieError(
                "The project has no lockfile, so the versions that it installs are not known.",
                f"Run `{manager.name} install`. In a workspace, pass the root's folder.",
            )
        return Inventory()
    name = snapshot.repository_path(lockfile.path)
    remedy = f"Run `{manager.name} install`, and commit the lockfile."
    remedy += " If it is not in use, delete it." if path else ""
    mismatches = list(manager.mismatches(snapshot, lockfile))
    unscanned = {
        Unscanned(package.name, reason)
        for package in lockfile.packages.values()
        if not (package.source == "link" and package.resolved == "")  # the project itself
        if (reason := _why_unscanned(package, lockfile))
    }
    unscanned.update(_unlocked(_served(snapshot, manager, lockfile), lockfile))
    return Inventory(
        tuple(_dependencies(lockfile)),
        tuple(sorted(unscanned)),
        tuple(f"{name} is out of date. {_said(m, lockfile)}" for m in mismatches if m.tolerated)[
            :1
        ],
        lockfile=lockfile.path,
        unchecked=tuple(
            Unchecked(name, _said(m, lockfile), remedy, m.package, m.production)
            for m in mismatches
            if not m.tolerated
        ),
        exemptions=tuple(manager.audit_exemptions(snapshot)),
        graph=component_graph(snapshot, lockfile),
        imported=partial(imported_releases, snapshot, lockfile),
    )


def _said(mismatch: Mismatch, lockfile: Lockfile) -> str:
    if mismatch.path == lockfile.path:
        return mismatch.message
    named = mismatch.message.replace("This manifest", str(mismatch.path), 1)
    return named if named != mismatch.message else f"{mismatch.path}: {named}"


def _why_unscanned(package: LockedPackage, lockfile: Lockfile) -> str | None:
    if package.source == "link" and package.resolved in lockfile.importers:
        return "it is a workspace; its dependencies are scanned"
    return _REASONS.get(
        package.source, None if is_version(package.version) else "it has no version"
    )


def _served(snapshot: Snapshot, manager: PackageManager, lockfile: Lockfile) -> list[Manifest]:
    """A workspace with a lockfile of its own has no part in the root's."""
    homes = {posixpath.dirname(path) for path in manager.lockfile_paths(snapshot)}
    home = posixpath.dirname(lockfile.path)
    return [m for m in manifests(snapshot) if (m.folder if m.folder in homes else "") == home]


def _unlocked(served: Sequence[Manifest], lockfile: Lockfile) -> Iterator[Unscanned]:
    for manifest in served:
        locked = {edge.name for edge in lockfile.importers.get(manifest.folder, ()) if edge.target}
        for section in ("dependencies", "optionalDependencies", "devDependencies"):
            for name in manifest.strings(section).keys() - locked:
                yield Unscanned(name, "it is not in the lockfile")


def _dependencies(lockfile: Lockfile) -> Iterator[Dependency]:
    shipped, every = _routes(lockfile, with_dev=False), _routes(lockfile, with_dev=True)
    dependents = defaultdict(set)
    owners = [(f"./{folder}", edges) for folder, edges in lockfile.importers.items()]
    for owner, edges in (*owners, *((p.name, p.dependencies) for p in lockfile.packages.values())):
        for edge in edges:
            dependents[edge.target].add(owner)
    for key, package in lockfile.packages.items():
        if _why_unscanned(package, lockfile) is None:
            workspace, via = shipped.get(key) or every.get(key) or ("", ())
            yield Dependency(
                package=package.name,
                version=package.version,
                path=lockfile.path,
                line=package.line,
                production=key in shipped or key not in every,  # a stray may be installed anywhere
                bundled=package.bundled,
                workspace=workspace,
                via=via,
                dependents=frozenset(dependents[key]),
            )


def _routes(lockfile: Lockfile, *, with_dev: bool) -> dict[str, _Route]:
    """A shortest route to each package, by its key."""
    routes: dict[str, _Route] = {}
    queue: list[tuple[tuple[Edge, ...], _Route]] = [
        (edges, (folder, ())) for folder, edges in lockfile.importers.items()
    ]
    for edges, (folder, via) in queue:
        for edge in edges:
            if edge.target and edge.target not in routes and (with_dev or edge.kind != "dev"):
                routes[edge.target] = folder, via
                package = lockfile.packages[edge.target]
                step = str(package).removesuffix("@")
                queue.append((package.dependencies, (folder, (*via[:_MAX_ROUTE], step))))
    return routes
