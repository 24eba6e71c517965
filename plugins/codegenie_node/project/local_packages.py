"""How lockfiles record workspaces and other linked folders."""

import posixpath

from codegenie_node.project.lockfile import LockedPackage
from codegenie_node.project.manifest import Manifest


def normal_folder(path: str) -> str:
    """As `Manifest.folder` has it: empty for the root."""
    folder = posixpath.normpath(path)
    return "" if folder == "." else folder


def linked_package(manifest: Manifest, name: str = "", line: int | None = None) -> LockedPackage:
    """A manifest's folder as a lockfile's entry. `name` serves if the manifest has none."""
    return LockedPackage(
        name=manifest.name or name or manifest.folder,
        version=str(manifest.data.get("version", "")),
        source="link",
        resolved=manifest.folder,
        line=line,
    )
