"""A checker from the registry, for a project that has typed components and none of its own."""

import re

from codegenie import Snapshot
from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.toolchain import StepFailed, Tools
from codegenie_node.project.components import ASTRO, SVELTE, VUE, Framework, package_of
from codegenie_node.project.files import own_files
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import join
from codegenie_node.project.tsconfig import load_tsconfig
from codegenie_node.source.components import scripts
from codegenie_node.typecheck.compiler import compilers_of
from codegenie_node.typecheck.tool import Tool, identify_fetched

_RELEASES = {ASTRO: "0.9.12", SVELTE: "4.8.2", VUE: "3.4.4"}
# The packages that show a framework in use, each with the first major that those releases know.
_RUNTIMES = {ASTRO: {"astro": 3}, SVELTE: {"svelte": 4}, VUE: {"vue": 3, "nuxt": 3}}
_TYPESCRIPT = "5.9.3"
_WITH_AN_API = re.compile(r"[56]\.\d+\.\d+")
_MAJOR = re.compile(r"[\^~>=v ]*(\d{1,9})")


def wanting(base: Snapshot, framework: Framework) -> set[str]:
    """The folders of the base's packages that use the framework with TypeScript or `checkJs`."""
    packages = manifests(base)
    using = {
        package.folder
        for package in packages
        for name, first in _RUNTIMES[framework].items()
        if (spec := package.dependencies.get(name))
        and not ((major := _MAJOR.match(spec)) and int(major[1]) < first)
    }
    paths = [p for p in own_files(base) if p.endswith(framework.extension)] if using else []
    paths = [path for path in paths if path in base]
    base.preload(paths)
    holders = {package_of(path, packages) for path in paths}
    typed = (p for p in paths if any(script.typed for script in scripts(p, base.text(p))))
    asking = {folder for folder in holders if _checks_javascript(base, folder)}
    return using & asking.union(package_of(path, packages) for path in typed)


def _checks_javascript(base: Snapshot, folder: str) -> bool:
    paths = (join(folder, name) for name in ("tsconfig.json", "jsconfig.json"))
    return any(load_tsconfig(path, base.text_or_none).options.get("checkJs") for path in paths)


def borrow(tools: Tools, downloaded: Downloaded, framework: Framework, folder: str) -> Tool:
    """With the side's own version of TypeScript, if it has one. Raises StepFailed."""
    compilers = compilers_of(downloaded)
    compiler = compilers.get(folder) or compilers.get("")
    version = compiler.version if compiler else _TYPESCRIPT
    if not _WITH_AN_API.fullmatch(version):
        raise StepFailed("no_tool", f"{framework.checker} needs TypeScript 5 or 6")
    root = tools.package(f"{framework.package}@{_RELEASES[framework]}", f"typescript@{version}")
    return identify_fetched(root, framework, downloaded.node.major)._replace(folder=folder)
