"""package-lock.json and npm-shrinkwrap.json, versions 1 to 4. Keys are install paths."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from codegenie import CodegenieError, Snapshot
from codegenie_node import ext
from codegenie_npm.entries import NpmEntry, Ranges, read_entries
from codegenie_npm.overrides import read_overrides
from codegenie_npm.versions import LOCKFILE, SHRINKWRAP, ignores_shrinkwraps


@dataclass(frozen=True, kw_only=True)
class NpmLockfile(ext.Lockfile):
    entries: Mapping[str, NpmEntry]
    """What the file says, for the facts that only npm has."""

    def is_shrinkwrapped(self, key: str) -> bool:
        """Whether a package above `key` brings a lockfile of its own, which npm obeys."""
        return any(entry.has_shrinkwrap for entry in _enclosing(key, self.entries))


def read_lockfile(snapshot: Snapshot, path: str) -> NpmLockfile:
    if path == SHRINKWRAP and LOCKFILE not in snapshot and ignores_shrinkwraps(snapshot):
        raise CodegenieError(
            f"npm 12 and later ignore {snapshot.describe(path)}, so nothing is locked.",
            f"Rename it to {LOCKFILE}, or name an older npm in `packageManager`.",
        )
    root = ext.read_manifest(snapshot)
    entries, lines = read_entries(snapshot.text(path), snapshot.describe(path), root)
    workspaces = _workspaces(snapshot, entries)
    edges = {key: edges_of(entry, key, entries) for key, entry in entries.items()}
    # A registry may serve from any URL, so only a spec can tell a tarball from a release.
    asked_for = {edge.spec for group in edges.values() for edge in group}
    asked_for.update(read_overrides(root).specs())
    packages = {}
    for key, entry in entries.items():
        if "node_modules" not in key.split("/")[:-1]:
            continue
        package = _package(key, entry, edges[key], asked_for, lines.get(key))
        if entry.in_bundle and any(e.bundle_dependencies for e in _enclosing(key, entries)):
            package = replace(package, bundled=True)
        if entry.link and (folder := package.resolved or "") in entries:
            package = replace(
                package,
                name=entries[folder].name or package.name,
                version=entries[folder].version or "",
                dependencies=() if folder in workspaces else edges[folder],
            )
        packages[key] = package
    importers = {folder: edges[folder] for folder in workspaces}
    return NpmLockfile(path=path, packages=packages, importers=importers, entries=entries)


def edges_of(entry: NpmEntry, key: str, entries: Mapping[str, NpmEntry]) -> tuple[ext.Edge, ...]:
    """What the package at `key` depends on, each with the entry that Node would load."""
    sections: tuple[tuple[ext.EdgeKind, Ranges], ...] = (
        ("peer", entry.peer_dependencies),
        ("prod", entry.dependencies),
        ("optional", entry.optional_dependencies),
        ("dev", None if "node_modules" in key.split("/") else entry.dev_dependencies),
    )
    wanted: dict[str, tuple[str, ext.EdgeKind]] = {}
    for kind, ranges in sections:
        for name, spec in ranges.items() if isinstance(ranges, dict) else ():
            # The later range wins, as in npm, but what the package ships with stays production.
            shipped = kind == "dev" and name in wanted and wanted[name][1] != "peer"
            wanted[name] = spec, wanted[name][1] if shipped else kind
    folders = list(_search_path(key))
    edges = []
    for name, (spec, kind) in wanted.items():
        target = next((folder + name for folder in folders if folder + name in entries), None)
        edges.append(ext.Edge(name, spec, kind, target))
    return tuple(edges)


def _enclosing(key: str, entries: Mapping[str, NpmEntry]) -> Iterator[NpmEntry]:
    """The installed packages in whose folders `key` lies."""
    while "node_modules/" in (key := key.rpartition("/node_modules/")[0]):
        if key in entries:
            yield entries[key]


def _search_path(key: str) -> Iterator[str]:
    while key and posixpath.basename(key) != "..":
        yield f"{key}/node_modules/"
        key = key.rpartition("/")[0]
    yield f"{key}/node_modules/" if key else "node_modules/"


def _workspaces(snapshot: Snapshot, entries: Mapping[str, NpmEntry]) -> dict[str, None]:
    """The root and the workspaces, of the manifests or of the time when the file was written."""
    patterns = ext.patterns_in(entries[""].workspaces)
    current = {"", *(manifest.folder for manifest in ext.manifests(snapshot))}
    return dict.fromkeys(
        key
        for key, entry in entries.items()
        if key in current
        or (not entry.extraneous and "node_modules/" not in key and ext.is_workspace(key, patterns))
    )


def _package(
    key: str, entry: NpmEntry, edges: tuple[ext.Edge, ...], asked_for: set[str], line: int | None
) -> ext.LockedPackage:
    resolved = entry.resolved if isinstance(entry.resolved, str) and entry.resolved else None
    source: ext.Source = "registry"
    if entry.link:
        source = "link"
    elif resolved:
        spec = ext.parse_spec(resolved)
        if spec.path is not None:
            source, resolved = ext.source_of(spec), spec.path
        elif spec.kind == "git" or resolved in asked_for or not entry.version:
            source = ext.source_of(spec)
    return ext.LockedPackage(
        name=entry.name or key.rpartition("node_modules/")[2],
        version=entry.version or "",
        source=source,
        resolved=resolved,
        integrity=entry.integrity or None,
        dependencies=edges,
        line=line,
    )
