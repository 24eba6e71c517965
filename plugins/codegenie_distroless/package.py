"""The package.json that the image holds, and its lockfile."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from codegenie.files import parse_json_object
from codegenie.git import Snapshot
from codegenie_distroless.stages import Dockerfile, resolve
from codegenie_node.manifest import Manifest, read_manifest
from codegenie_node.yaml_file import parse_yaml_mapping

_LOCKFILES = ("npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock")


@dataclass(frozen=True)
class Package:
    manifest: Manifest
    folder: str
    """Where it lies in the image."""


def package_at(dockerfile: Dockerfile, folder: str) -> Package | None:
    """The nearest one at or above a folder of the image, as npm looks for it."""
    while not (path := dockerfile.source_of(resolve(folder, "package.json"))):
        if folder == "/":
            return None
        folder = posixpath.dirname(folder)
    return Package(read_manifest(dockerfile.snapshot, path), folder)


def lockfile_of(snapshot: Snapshot, manifest: Manifest) -> str | None:
    paths = (
        posixpath.join(folder, name) for folder in (manifest.folder, "") for name in _LOCKFILES
    )
    return next((path for path in paths if path in snapshot), None)


def npm_entries(snapshot: Snapshot, lockfile: str | None) -> dict[str, Mapping[str, Any]]:
    """The `packages` of an npm lockfile; nothing for any other."""
    if not lockfile or not lockfile.endswith(".json"):
        return {}
    packages = parse_json_object(snapshot.text(lockfile), lockfile).get("packages")
    items = packages.items() if isinstance(packages, dict) else ()
    return {path: entry for path, entry in items if path and isinstance(entry, dict)}


def is_plug_and_play(dockerfile: Dockerfile, package: Package) -> bool:
    snapshot = dockerfile.snapshot
    lockfile = lockfile_of(snapshot, package.manifest) or ""
    if not lockfile.endswith("yarn.lock") or "\n__metadata:" not in "\n" + snapshot.text(lockfile):
        return False
    settings = lockfile.removesuffix("yarn.lock") + ".yarnrc.yml"
    linker = settings in snapshot and parse_yaml_mapping(snapshot.text(settings), settings).get(
        "nodeLinker"
    )
    return (dockerfile.final.variables.get("YARN_NODE_LINKER") or linker or "pnp") == "pnp"
