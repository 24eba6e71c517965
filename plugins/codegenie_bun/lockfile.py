"""Bun's lockfile as a graph. A key is a place in the tree of packages, as bun.lock has it."""

import posixpath
import re
from collections.abc import Container, Iterator
from dataclasses import replace

from codegenie import CodegenieError, Snapshot
from codegenie.ext import one_line
from codegenie_bun import document as raw
from codegenie_node import ext

KINDS: dict[str, ext.EdgeKind] = {
    "dependencies": "prod",
    "optionalDependencies": "optional",
    "devDependencies": "dev",
    "peerDependencies": "peer",
}
_LAST_NAME = re.compile(r"(?:^|/)(?:@[^/]+/)?[^/]*$")
_FOLDERS = ("workspace:", "file:", "link:", "root:")


def read_text(snapshot: Snapshot, path: str) -> ext.Lockfile:
    text, name = snapshot.text(path), snapshot.describe(path)
    document = raw.read_document(text, name)
    entries = raw.entries_in(text, name)
    versions = {folder: details.version for folder, details in document.workspaces.items()}
    packages = {}
    for key, values in document.packages.items():
        line = entries[key].line
        match values:
            case [str(identity), str(url), raw.Details() as details, str(integrity), *_]:
                package = locked(identity, url, integrity, line)
            case [str(identity), raw.Details() as details, *rest]:
                hashes = [value for value in rest if re.match(r"sha\d+-", str(value))]
                package = locked(identity, "", str(hashes[-1]) if hashes else "", line)
            case [str(identity)] if "@workspace:" in identity:
                package, details = locked(identity, "", "", line), raw.Details()
            case _:
                problem = f"{name} has a broken entry for {one_line(key, 80)}, in line {line}."
                raise CodegenieError(problem, raw.REMEDY)
        if package.source == "link" and package.resolved in versions:
            package, details = replace(package, version=versions[package.resolved]), raw.Details()
        edges = tuple(_edges(details, key, document.packages))
        packages[key] = replace(package, dependencies=edges, bundled=details.bundled)
    importers = {
        folder: tuple(_edges(details, place_of(folder, details.name), packages))
        for folder, details in document.workspaces.items()
    }
    return _with_bundles(ext.Lockfile(path=path, packages=packages, importers=importers))


def locked(identity: str, url: str, integrity: str, line: int | None = None) -> ext.LockedPackage:
    """`identity` is a name with a version, or with what stands in for one."""
    name, origin = ext.split_name(identity)
    package = ext.LockedPackage(name=name, version="", integrity=integrity or None, line=line)
    if ext.is_version(origin) and not origin.endswith((".tgz", ".tar", ".tar.gz")):
        return replace(package, version=origin, resolved=url or None)
    if identity.endswith("@root:") or origin.startswith(_FOLDERS):
        return replace(package, source="link", resolved=ext.normal_folder(origin.partition(":")[2]))
    spec = ext.parse_spec(origin)
    if spec.kind == "git":
        return replace(package, source="git", resolved=origin)
    resolved = posixpath.normpath(spec.path) if spec.path else origin
    return replace(package, source="tarball", resolved=resolved)


def place_of(folder: str, name: str) -> str:
    """Where a workspace's own dependencies are."""
    return name if folder else ""


def below(place: str, name: str) -> str:
    return f"{place}/{name}" if place else name


def look_up(name: str, place: str, keys: Container[str]) -> str | None:
    """The copy of `name` that the package at `place` finds: its own, or the nearest above it."""
    while (key := below(place, name)) not in keys:
        if not place:
            return None
        place = _LAST_NAME.sub("", place, count=1)
    return key


def _edges(details: raw.Details, place: str, keys: Container[str]) -> Iterator[ext.Edge]:
    sections = (
        details.dependencies,
        details.optional_dependencies,
        details.dev_dependencies,
        details.peer_dependencies,
    )
    seen = set()
    for kind, section in zip(KINDS.values(), sections, strict=True):
        for name, spec in section.items():
            if name not in seen:
                seen.add(name)
                yield ext.Edge(name, spec, kind, look_up(name, place, keys))


def _with_bundles(lockfile: ext.Lockfile) -> ext.Lockfile:
    """Bun marks only the top of a bundle. What only that needs is in the bundle too."""
    packages = lockfile.packages
    tops = {key for key, package in packages.items() if package.bundled}
    direct = {edge.target for edges in lockfile.importers.values() for edge in edges if edge.target}

    def needs(key: str) -> Iterator[str | None]:
        """Bun downloads a marked entry all the same, unless it lies right under its dependent."""
        edges = packages[key].dependencies
        return (edge.target for edge in edges if below(key, edge.name) not in tops)

    inside = ext.reach(tops, needs) - ext.reach(direct, needs)
    marked = {key: replace(packages[key], bundled=key in inside) for key in tops | inside}
    return replace(lockfile, packages={**packages, **marked})
