"""Which of a snapshot's files are the project's own."""

import posixpath
import re
from collections.abc import Iterable

from codegenie import Snapshot
from codegenie_node.project.manifest import MANIFEST, manifests
from codegenie_node.project.paths import TYPESCRIPT, is_declaration, is_test_path

_NOT_SOURCE = re.compile(r"(^|/)(node_modules|(__)?(fixtures?|testdata)(__)?)/")
TOOL_SETTINGS = re.compile(r"\.(config|workspace|test-d)\.[cm]?ts$")


def own_files(snapshot: Snapshot) -> list[str]:
    """The files that the install serves: no fixtures, and no packages with their own install."""
    foreign = foreign_packages(snapshot)
    return [p for p in snapshot.paths if not p.startswith(foreign) and not _NOT_SOURCE.search(p)]


def foreign_packages(snapshot: Snapshot) -> tuple[str, ...]:
    """Folders, each ending in a slash, that have dependencies but are no workspace."""
    installed = {manifest.folder for manifest in manifests(snapshot)}
    nested = [
        path
        for path in snapshot.paths
        if path.endswith(f"/{MANIFEST}") and posixpath.dirname(path) not in installed
    ]
    nested = [path for path in nested if path in snapshot and not _NOT_SOURCE.search(path)]
    snapshot.preload(nested)
    # One that only sets "type" makes no package.
    foreign = [p.removesuffix(MANIFEST) for p in nested if b'ependencies"' in snapshot.read(p)]
    return tuple(f for f in foreign if not any(f"{own}/".startswith(f) for own in installed))


def typescript_sources(paths: Iterable[str]) -> list[str]:
    """Those that make a project a TypeScript one. A JavaScript library may ship declarations."""
    return [
        path
        for path in paths
        if path.endswith(TYPESCRIPT)
        and not (is_declaration(path) or is_test_path(path) or TOOL_SETTINGS.search(path))
    ]
