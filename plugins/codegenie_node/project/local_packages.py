"""How lockfiles record what lies on disk: workspaces, linked folders and archives."""

import posixpath

from codegenie_node.project.lockfile import LockedPackage, Source
from codegenie_node.project.manifest import Manifest
from codegenie_node.project.spec import Spec


def normal_folder(path: str) -> str:
    """As `Manifest.folder` has it: empty for the root."""
    folder = posixpath.normpath(path)
    return "" if folder == "." else folder


def local_source(spec: Spec) -> Source:
    return "tarball" if spec.kind == "tarball" else "link"


def linked_package(manifest: Manifest, name: str = "", line: int | None = None) -> LockedPackage:
    """A manifest's folder as a lockfile's entry. `name` serves if the manifest has none."""
    return LockedPackage(
        name=manifest.name or name or manifest.folder,
        version=str(manifest.data.get("version", "")),
        source="link",
        resolved=manifest.folder,
        line=line,
    )
