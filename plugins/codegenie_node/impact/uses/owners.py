"""Which installed packages declare what a project uses."""

import json
import posixpath
from contextlib import suppress

from codegenie.ext import decode
from codegenie_node.project.manifest import MANIFEST, Manifest, manifests
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.source.uses import Target


def owners(sandbox: Sandbox, target: Target) -> set[str]:
    """The packages whose declarations are the target's. Empty if it is not installed.

    These include its dependencies that the project has no other claim to: the methods of an
    Express app are declared in @types/express-serve-static-core.
    """
    projects = manifests(sandbox.snapshot)
    types = {"@types/" + name.lstrip("@").replace("/", "__") for name in target.imported_as}
    installed = [
        manifest
        for project in projects
        for name in target.imported_as | types
        if (manifest := _installed(sandbox, posixpath.join(project.folder, "node_modules", name)))
    ]
    declared = {name for project in projects for name in project.dependencies}
    declared |= {f"@types/{name}" for name in (*declared, "node")} | {"typescript"}
    behind = {name for manifest in installed for name in manifest.strings("dependencies")}
    return {manifest.name or target.name for manifest in installed} | (behind - declared)


def _installed(sandbox: Sandbox, folder: str) -> Manifest | None:
    path = f"{folder}/{MANIFEST}"
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(decode(sandbox.checkout.read(path) or b"")), dict):
            return Manifest(path, data)
    return None
