"""The names that a package goes by: in imports, and in the index."""

import re
from dataclasses import dataclass

from codegenie import CodegenieError, Snapshot
from codegenie.ext import one_line
from codegenie_node.project.manifest import MANIFEST, manifests
from codegenie_node.project.spec import parse_spec
from codegenie_node.source.syntax import package_name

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
