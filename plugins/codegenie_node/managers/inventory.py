"""A Node project's dependencies, from the lockfile of whichever package manager it uses."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from codegenie import CodegenieError, Snapshot
from codegenie.ext import Dependency, Inventory, InventoryReader, Unscanned
from codegenie_node.managers.protocol import LOCKFILES, manager_of
from codegenie_node.project.lockfile import Edge, LockedPackage, Lockfile
from codegenie_node.project.manifest import manifests
from codegenie_node.project.semver import NPM, is_version

_Route = tuple[str, tuple[str, ...]]
"""A workspace's folder, and the packages between it and a dependency."""
_REASONS = {
    "git": "it comes from git",
    "tarball": "it comes from a tarball",
    "link": "it is a link to a folder",
}
_SHOWN = 5
_MAX_ROUTE = 50


class NodeInventory(InventoryReader):
    ecosystem = NPM
    installed_folders = ("node_modules",)

    def read(self, snapshot: Snapshot) -> Inventory:
        manager = manager_of(snapshot)
        lockfile = manager.read_lockfile(snapshot)
        if lockfile is None:
            if any(manifest.dependencies for manifest in manifests(snapshot)):
                raise CodegenieError(
                    "The project has no lockfile, so the versions that it installs are not known.",
                    f"Run `{manager.name} install`. In a workspace, pass the root's folder.",
                )
            return Inventory(notes=tuple(_other_lockfiles(snapshot, None)))
        notes = list(_other_lockfiles(snapshot, lockfile.path))
        if mismatch := next(iter(manager.mismatches(snapshot, lockfile)), None):
            notes.append(f"{lockfile.path} is out of date. {mismatch.path}: {mismatch.message}")
        unscanned = {
            Unscanned(package.name, reason)
            for package in lockfile.packages.values()
            if (reason := _why_unscanned(package, lockfile))
        }
        unscanned.update(_unlocked(snapshot, lockfile))
        return Inventory(tuple(_dependencies(lockfile)), tuple(sorted(unscanned)), tuple(notes))


def _why_unscanned(package: LockedPackage, lockfile: Lockfile) -> str | None:
    if package.source == "link" and package.resolved in lockfile.importers:
        return "it is a workspace; its dependencies are scanned"
    return _REASONS.get(
        package.source, None if is_version(package.version) else "it has no version"
    )


def _unlocked(snapshot: Snapshot, lockfile: Lockfile) -> Iterator[Unscanned]:
    for manifest in manifests(snapshot):
        locked = {edge.name for edge in lockfile.importers.get(manifest.folder, ()) if edge.target}
        for section in ("dependencies", "optionalDependencies", "devDependencies"):
            for name in manifest.strings(section).keys() - locked:
                yield Unscanned(name, "it is not in the lockfile")


def _other_lockfiles(snapshot: Snapshot, used: str | None) -> Iterator[str]:
    names = {name for paths in LOCKFILES.values() for name in paths}
    if others := [p for p in snapshot.paths if posixpath.basename(p) in names and p != used]:
        more = f", and {len(others) - _SHOWN} more" if len(others) > _SHOWN else ""
        yield f"Other lockfiles were not scanned: {', '.join(others[:_SHOWN])}{more}."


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
