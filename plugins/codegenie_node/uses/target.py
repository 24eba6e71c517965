"""The names that a package goes by: in imports, and in the index."""

import json
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass

from codegenie.errors import CodegenieError
from codegenie.files import decode
from codegenie.git import Snapshot
from codegenie.text import one_line
from codegenie_node.manifest import MANIFEST, Manifest, manifests
from codegenie_node.spec import parse_spec
from codegenie_node.syntax import package_name
from codegenie_node.tree import Tree

_NAME = re.compile(r"(@[\w.~-]+/)?[\w~-][\w.~-]*", re.ASCII)


@dataclass(frozen=True)
class Target:
    name: str
    imported_as: frozenset[str]

    def is_meant_by(self, specifier: str) -> bool:
        return package_name(specifier) in self.imported_as


def target_of(snapshot: Snapshot, package: str) -> Target:
    if not _NAME.fullmatch(package):
        raise CodegenieError(
            f"{one_line(package)!r} is not a package's name.",
            "Give it without a version or a path, such as lodash or @scope/name.",
        )
    if MANIFEST not in snapshot:
        raise CodegenieError(f"There is no {MANIFEST} here.", "Name the project's folder.")
    declared = [item for manifest in manifests(snapshot) for item in manifest.dependencies.items()]
    aliases = {name for name, spec in declared if parse_spec(spec).alias == package}
    names = {package, *aliases}
    if package.startswith("@types/"):
        described = package.removeprefix("@types/")
        names.add("@" + described.replace("__", "/") if "__" in described else described)
    return Target(package, frozenset(names))


def owners(tree: Tree, target: Target) -> set[str]:
    """The packages whose declarations are the target's. Empty if it is not installed.

    These include its dependencies that the project has no other claim to: the methods of an
    Express app are declared in @types/express-serve-static-core.
    """
    projects = manifests(tree.snapshot)
    types = {"@types/" + name.lstrip("@").replace("/", "__") for name in target.imported_as}
    installed = [
        manifest
        for project in projects
        for name in target.imported_as | types
        if (manifest := _installed(tree, posixpath.join(project.folder, "node_modules", name)))
    ]
    declared = {name for project in projects for name in project.dependencies}
    declared |= {f"@types/{name}" for name in (*declared, "node")} | {"typescript"}
    behind = {name for manifest in installed for name in manifest.strings("dependencies")}
    return {manifest.name or target.name for manifest in installed} | (behind - declared)


def _installed(tree: Tree, folder: str) -> Manifest | None:
    path = f"{folder}/{MANIFEST}"
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(decode(tree.checkout.read(path) or b"")), dict):
            return Manifest(path, data)
    return None
