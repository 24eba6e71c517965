"""How every package manager words and places a lockfile's disagreement with the manifests."""

from collections.abc import Iterator
from dataclasses import replace

from codegenie import Snapshot
from codegenie_node.managers.protocol import OUT_OF_SYNC, Mismatch
from codegenie_node.project.formats import key_line
from codegenie_node.project.lockfile import LockedPackage, Lockfile
from codegenie_node.project.manifest import SECTIONS, Manifest
from codegenie_node.project.semver import satisfies
from codegenie_node.project.spec import Spec


def in_range(version: str, spec: Spec) -> bool:
    """A tag and `*` take whatever is locked, even a prerelease."""
    return spec.kind == "tag" or spec.target == "*" or satisfies(version, spec.target)


def at_key(snapshot: Snapshot, path: str, message: str, *keys: str) -> Mismatch:
    return Mismatch(OUT_OF_SYNC, message, path, key_line(snapshot.text(path), *keys))


def in_lockfile(lockfile: Lockfile, message: str, line: int | None = None) -> Mismatch:
    return Mismatch(OUT_OF_SYNC, message, lockfile.path, line)


def tolerated(mismatch: Mismatch) -> Mismatch:
    return replace(mismatch, tolerated=True)


def in_manifest(snapshot: Snapshot, manifest: Manifest, name: str, problem: str) -> Mismatch:
    """At the line that declares the dependency `name`, if there is one."""
    section = next((s for s in reversed(SECTIONS) if name in manifest.strings(s)), None)
    keys = (section, name) if section else ()
    found = at_key(snapshot, manifest.path, f"This manifest {problem}.", *keys)
    gone = section is None  # the lockfile has more than is needed
    return replace(found, package=name, production=section != "devDependencies", tolerated=gone)


def dependency_gone(manifest: Manifest, name: str) -> Mismatch:
    message = f"The lockfile still has {name}, which this manifest does not."
    return Mismatch(OUT_OF_SYNC, message, manifest.path, tolerated=True)


def workspace_gone(lockfile: Lockfile, folder: str, line: int | None = None) -> Mismatch:
    message = f"The lockfile still has the workspace {folder}, which is gone."
    return tolerated(in_lockfile(lockfile, message, line))


def workspace_missing(manifest: Manifest, name: str) -> Mismatch:
    return Mismatch(OUT_OF_SYNC, f"The lockfile lacks the workspace {name}.", manifest.path)


def unlocked_dependencies(lockfile: Lockfile, *packages: LockedPackage) -> Iterator[Mismatch]:
    for package in packages:
        for edge in package.dependencies:
            if edge.target is None and edge.kind == "prod":
                message = f"{package.name} needs {edge.name}@{edge.spec}, which is not locked."
                yield in_lockfile(lockfile, message, package.line)
