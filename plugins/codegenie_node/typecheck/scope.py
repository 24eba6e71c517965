"""Which checker takes which tsconfig."""

import posixpath
from collections.abc import Collection
from functools import lru_cache

from codegenie import Snapshot
from codegenie_node.project.components import VUE, Framework, checked_frameworks, package_of
from codegenie_node.project.files import own_files
from codegenie_node.project.manifest import manifests
from codegenie_node.project.tsconfig import TsConfig
from codegenie_node.project.tsconfig.choose import TsProject, choose_projects
from codegenie_node.project.tsconfig.load import Read
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.settings import TypecheckSettings


class Scope:
    """Without a base, tsc takes them all."""

    def __init__(self, base: Snapshot | None = None) -> None:
        self._base = base
        self.frameworks = lru_cache(self._frameworks)

    def _frameworks(self, side: Snapshot) -> dict[str, tuple[Framework, ...]]:
        return {} if self._base is None else checked_frameworks(self._base, side)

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
