"""Which checker takes which tsconfig."""

import posixpath
from collections.abc import Collection
from functools import cache

from codegenie import Snapshot
from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.toolchain import Tools
from codegenie_node.project.components import (
    FRAMEWORKS,
    VUE,
    Framework,
    checked_frameworks,
    package_of,
)
from codegenie_node.project.files import own_files
from codegenie_node.project.manifest import manifests
from codegenie_node.project.tsconfig import TsConfig
from codegenie_node.project.tsconfig.choose import TsProject, choose_projects
from codegenie_node.project.tsconfig.load import Read
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.settings import TypecheckSettings
from codegenie_node.typecheck.borrowed import borrow, wanting
from codegenie_node.typecheck.tool import Tool, pinned


class Scope:
    """Without a base, tsc takes them all. Without `tools`, no checker is borrowed."""

    def __init__(self, base: Snapshot | None = None, tools: Tools | None = None) -> None:
        self._tools = tools
        self._declared = cache(lambda side: checked_frameworks(base, side) if base else {})
        self._wanting = cache(lambda f: wanting(base, f) if base and tools else set())
        self.frameworks = cache(self._frameworks)

    def _frameworks(self, side: Snapshot) -> dict[str, tuple[Framework, ...]]:
        """For the folder of each package that has any, the frameworks with a checker."""
        declared = self._declared(side)
        present = [f for f in FRAMEWORKS if any(path.endswith(f.extension) for path in side.paths)]
        found = {
            folder: tuple(
                f for f in present if f in declared.get(folder, ()) or folder in self._wanting(f)
            )
            for folder in (package.folder for package in manifests(side))
        }
        return {folder: frameworks for folder, frameworks in found.items() if frameworks}

    def borrows(self, side: Snapshot) -> bool:
        return self.frameworks(side) != self._declared(side)

    def tool(self, downloaded: Downloaded, framework: Framework, folder: str) -> Tool:
        """Raises StepFailed or Substituted."""
        if self._tools and framework not in self._declared(downloaded.snapshot).get(folder, ()):
            return borrow(self._tools, downloaded, framework, folder)
        return pinned(downloaded, framework, folder)

    def folders(self, side: Snapshot, framework: Framework) -> list[str]:
        return [folder for folder, found in self.frameworks(side).items() if framework in found]

    def frameworks_of(self, side: Snapshot, config: TsConfig) -> list[Framework]:
        """Those whose checkers take it. The first reports on more than its own components."""
        found = self.frameworks(side).get(package_of(config.path, manifests(side)), ())
        holding = [f for f in found if config.root_components(side.paths, f.extension)]
        is_main = posixpath.basename(config.path) in ("tsconfig.json", "jsconfig.json")
        # vue-tsc does all that tsc does, so it also takes a tsconfig that only imports components.
        return holding or [f for f in found if is_main or f is VUE][:1]

    def choose(
        self,
        side: Snapshot,
        read: Read,
        chosen: list[str] | None,
        unusable: Collection[str] = (),
    ) -> list[TsProject]:
        def components(path: str) -> tuple[str, ...]:
            found = self.frameworks(side).get(package_of(path, manifests(side)), ())
            return tuple(framework.extension for framework in found)

        return choose_projects(own_files(side), read, chosen, unusable, components)

    def projects(self, sandbox: Sandbox, unusable: Collection[str] = ()) -> list[TsProject]:
        """Those of every checker, once the generators have written what they extend."""
        chosen = sandbox.context.settings[TypecheckSettings].projects
        return self.choose(sandbox.snapshot, sandbox.text_or_none, chosen, unusable)
