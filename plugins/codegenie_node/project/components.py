"""The kinds of component that tsc can't read, and the checker that a project has for each."""

from collections.abc import Iterable
from typing import NamedTuple

from codegenie import Snapshot
from codegenie_node.project.files import own_files
from codegenie_node.project.manifest import Manifest, manifests
from codegenie_node.project.paths import is_within


class Framework(NamedTuple):
    extension: str
    checker: str
    package: str
    """The one that brings the checker."""


ASTRO = Framework(".astro", "astro check", "@astrojs/check")
SVELTE = Framework(".svelte", "svelte-check", "svelte-check")
VUE = Framework(".vue", "vue-tsc", "vue-tsc")
FRAMEWORKS = (ASTRO, SVELTE, VUE)
"""Where a project has several, the first one checks its plain TypeScript too."""


def package_of(path: str, packages: Iterable[Manifest]) -> str:
    """The folder of the innermost package that holds `path`."""
    return max((p.folder for p in packages if is_within(path, p.folder)), key=len, default="")


def checked_frameworks(base: Snapshot, side: Snapshot) -> dict[str, tuple[Framework, ...]]:
    """For the folder of each package of `side` that has any, the frameworks with a checker.

    The base's dependencies decide. Only a package that the base lacks speaks for itself.
    """
    packages = manifests(side)
    declared = {m.folder: m.dependencies for m in (*packages, *manifests(base))}
    found: dict[str, tuple[Framework, ...]] = {}
    for framework in FRAMEWORKS:
        asking = {folder for folder, names in declared.items() if framework.package in names}
        components = (
            [p for p in own_files(side) if p.endswith(framework.extension)] if asking else []
        )
        if not components:
            continue
        holders = {package_of(path, packages) for path in components}
        # The root's tools serve every workspace, and a package that moves keeps its checker.
        present = {package.folder for package in packages}
        if "" in asking:
            asking |= holders
        elif asking - present:
            asking |= holders - {package.folder for package in manifests(base)}
        for folder in sorted(asking & present):
            found[folder] = (*found.get(folder, ()), framework)
    return found
