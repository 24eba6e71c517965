"""The graph in a lockfile of Yarn 1. A key is an entry's first descriptor."""

import base64
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_yarn.lockfile import YarnEntry, YarnLockfile, declared

_SHA1 = re.compile(r"[0-9a-f]{40}")


def read_graph(snapshot: Snapshot, path: str, entries: list[YarnEntry]) -> YarnLockfile:
    own = ext.manifests(snapshot)
    links = {f"workspace:{m.folder}": ext.linked_package(m) for m in own[1:]}
    workspaces = {package.name: key for key, package in links.items()}
    keys = {descriptor: e.descriptors[0] for e in entries for descriptor in e.descriptors}

    def edge(name: str, spec: str, kind: ext.EdgeKind, folder: str = "") -> ext.Edge:
        workspace = workspaces.get(name)
        if workspace and (spec == "*" or ext.satisfies(links[workspace].version, spec)):
            return ext.Edge(name, spec, kind, workspace)
        found = (keys[d] for d in _descriptors(name, spec, folder) if d in keys)
        return ext.Edge(name, spec, kind, next(found, None))

    records = []
    for entry in entries:
        edges = [edge(name, spec, "prod") for name, spec in entry.dependencies.items()]
        edges += [edge(n, spec, "optional") for n, spec in entry.optional_dependencies.items()]
        records.append((entry, replace(_package(entry), dependencies=tuple(edges))))
    importers = {
        m.folder: tuple(
            edge(name, *wanted, m.folder) for name, wanted in declared(m, berry=False).items()
        )
        for m in own
    }
    packages = {entry.descriptors[0]: package for entry, package in records} | links
    return YarnLockfile(
        path=path, packages=packages, importers=importers, berry=False, entries=records, recorded={}
    )


def _descriptors(name: str, spec: str, folder: str) -> Iterator[str]:
    """Yarn writes a path from the root, whichever workspace asks for it."""
    if (local := ext.parse_spec(spec).path) is not None:
        protocol = "link" if spec.startswith("link:") else "file"
        moved = posixpath.normpath(posixpath.join(folder, local))
        yield from (f"{name}@{protocol}:{moved}", f"{name}@{protocol}:./{moved}")
    yield f"{name}@{spec}"
    if not spec:
        yield name


def _package(entry: YarnEntry) -> ext.LockedPackage:
    specs = [ext.parse_spec(ext.split_name(descriptor)[1]) for descriptor in entry.descriptors]
    name = next(
        (spec.alias for spec in specs if spec.alias), ext.split_name(entry.descriptors[0])[0]
    )
    url, _, fragment = (entry.resolved or "").partition("#")
    # The address decides what is fetched, whatever was asked for.
    fetched = ext.parse_spec(url) if url else None
    specs = [fetched, *specs] if fetched and (fetched.kind == "git" or fetched.path) else specs
    odd = next((spec for spec in specs if not spec.from_registry), None)
    source = ext.source_of(odd) if odd else "registry"
    resolved, integrity = url or None, entry.integrity
    if odd and odd.path is not None:
        resolved = posixpath.normpath(odd.path)
    elif source == "git":
        resolved = entry.resolved
    if not integrity and source != "git" and _SHA1.fullmatch(fragment):
        integrity = f"sha1-{base64.b64encode(bytes.fromhex(fragment)).decode()}"
    return ext.LockedPackage(
        name=name,
        version=entry.version,
        source=source,
        resolved=resolved,
        integrity=integrity or None,
        line=entry.line,
    )
