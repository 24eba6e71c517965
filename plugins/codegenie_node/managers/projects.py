"""The folders below a project that are installed on their own."""

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress

from codegenie import CodegenieError, GateContext, Snapshot
from codegenie.ext import ProjectFinder, ScanSettings, is_excluded
from codegenie_node.managers.protocol import managers_with_lockfile
from codegenie_node.project.delegation import only_delegates
from codegenie_node.project.lockfile import LOCKFILE_NAMES
from codegenie_node.project.manifest import (
    MANIFEST,
    Manifest,
    is_workspace,
    manifests,
    read_manifest,
    workspace_patterns,
)
from codegenie_node.project.paths import is_sample, join
from codegenie_node.project.spec import parse_spec
from codegenie_node.project.walk import reach


class NestedProjects(ProjectFinder):
    def folders(self, snapshot: Snapshot) -> Iterator[str]:
        """Those with a lockfile that a manager would read, and those that need one."""
        paths = [p for p in snapshot.paths if p.endswith(f"/{MANIFEST}") and p in snapshot]
        paths = [path for path in paths if "node_modules" not in path.split("/")]
        if not paths:
            return
        snapshot.preload(paths)
        found: dict[str, Manifest] = {}
        patterns: dict[str, list[str]] = {}
        for path in [MANIFEST] * (MANIFEST in snapshot) + paths:
            with suppress(CodegenieError):  # reading the project will tell
                manifest = read_manifest(snapshot, path)
                patterns[manifest.folder] = workspace_patterns(snapshot, manifest)
                found[manifest.folder] = manifest
        roots = {folder: globs for folder, globs in patterns.items() if globs}
        linked = {target for manifest in found.values() for target in _linked_folders(manifest)}
        for folder in map(posixpath.dirname, paths):
            locked = set(managers_with_lockfile(snapshot, folder))
            owners = [root for root, globs in roots.items() if _is_member(folder, root, globs)]
            # In a workspace, a manager goes up to its own lockfile at the root.
            own = locked.difference(*(managers_with_lockfile(snapshot, root) for root in owners))
            read_here = own or _is_berry_root(snapshot, folder)
            provided_for = locked or owners or folder in linked or is_sample(f"{folder}/")
            needs_one = folder not in found or found[folder].installs_something
            if read_here or (needs_one and not provided_for):
                yield f"{folder}/"

    def is_sample(self, folder: str) -> bool:
        return is_sample(folder)

    def is_idle(self, snapshot: Snapshot) -> bool:
        checks = [
            (manifest.folder, command)
            for manifest in manifests(snapshot)
            for name, command in manifest.scripts.items()
            if name == "build" or name.startswith("test")
        ]
        if any(only_delegates(snapshot, *check) for check in checks):
            return True
        return MANIFEST in snapshot and not checks and "tsconfig.json" not in snapshot

    def used_folders(self, snapshot: Snapshot, folder: str) -> Iterable[str]:
        def linked(start: str) -> Iterator[str]:
            with suppress(CodegenieError):  # its own gate will tell
                if (path := join(start, MANIFEST)) in snapshot:
                    yield from _linked_folders(read_manifest(snapshot, path))

        return reach([folder.rstrip("/")], linked)


def changed_projects(context: GateContext) -> list[str]:
    """The folders of those whose dependencies the patch changes, and that get no gate."""
    exclude = context.settings[ScanSettings].exclude
    changed = {
        f"{posixpath.dirname(path)}/"
        for path in (change.new or change.old or "" for change in context.changes)
        if "/" in path and posixpath.basename(path) in LOCKFILE_NAMES
        if not path.startswith(context.nested) and not is_excluded(path, exclude)
    }
    folders = list(NestedProjects().folders(context.head)) if changed else []
    owners = (max(filter(path.startswith, folders), key=len, default="") for path in changed)
    return sorted(set(filter(None, owners)))


def _is_berry_root(snapshot: Snapshot, folder: str) -> bool:
    """From version 2, Yarn takes the nearest lockfile for the project's, even in a workspace."""
    path = f"{folder}/yarn.lock"
    return path in snapshot and b"__metadata:" in snapshot.read(path)


def _is_member(folder: str, root: str, patterns: list[str]) -> bool:
    prefix = f"{root}/" if root else ""
    return folder.startswith(prefix) and is_workspace(folder.removeprefix(prefix), patterns)


def _linked_folders(manifest: Manifest) -> Iterator[str]:
    """A manager locks what a `file:` folder needs along with the rest."""
    for spec in map(parse_spec, manifest.dependencies.values()):
        if spec.kind in ("file", "link"):
            yield join(manifest.folder, spec.target)
