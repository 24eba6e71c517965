"""What the checkers of Vue, Svelte and Astro components share."""

from abc import abstractmethod
from collections.abc import Mapping

from codegenie_node.managers.download import Downloaded
from codegenie_node.project.components import Framework, package_of
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import COMPONENTS, JAVASCRIPT
from codegenie_node.project.tsconfig import TsConfig
from codegenie_node.project.tsconfig.choose import TsProject
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.source.components import is_typescript
from codegenie_node.typecheck.checker import Checked, Checker
from codegenie_node.typecheck.launch import TscRun
from codegenie_node.typecheck.runs import check_projects
from codegenie_node.typecheck.scope import Scope
from codegenie_node.typecheck.tool import Tool


class FrameworkChecker(Checker):
    framework: Framework
    emits = False
    """Whether it needs the declarations of the projects that a tsconfig refers to."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.name = self.framework.checker

    @abstractmethod
    def run(self, sandbox: Sandbox, project: TsProject, tool: Tool, *, lenient: bool) -> TscRun:
        """Raises StepFailed or Substituted."""

    def versions(self, downloaded: Downloaded) -> dict[str, str]:
        tools = self._tools(downloaded).values()
        return {tool.digest: f"{self.name} {tool.version}" for tool in tools}

    def verify(self, sandbox: Sandbox) -> None:
        for tool in self._tools(sandbox.downloaded).values():
            tool.check_pin(sandbox)

    def keeps_state(self, downloaded: Downloaded) -> bool:
        return False

    def check(self, sandbox: Sandbox, states: Mapping[str, bytes], *, can_build: bool) -> Checked:
        side, tools = sandbox.snapshot, self._tools(sandbox.downloaded)

        def takes(config: TsConfig) -> bool:
            return self.framework in self.scope.frameworks_of(side, config)

        def run(project: TsProject, lenient: bool) -> TscRun:
            config = project.config
            tool = tools.get(package_of(config.path, manifests(side))) or next(iter(tools.values()))
            done = self.run(sandbox, project, tool, lenient=lenient)
            if self.framework in self.scope.frameworks_of(side, config)[1:]:
                done = self._only_components(done)
            files = frozenset(path for path in done.files if self._types(sandbox, config, path))
            return done._replace(files=files)

        return check_projects(
            sandbox, self.scope, takes, run, can_build=can_build, emits=self.emits
        )

    def _tools(self, downloaded: Downloaded) -> dict[str, Tool]:
        folders = self.scope.folders(downloaded.snapshot, self.framework)
        return {folder: self.scope.tool(downloaded, self.framework, folder) for folder in folders}

    def _only_components(self, done: TscRun) -> TscRun:
        own = self.framework.extension
        errors = (e for e in done.errors if (e.path or "").endswith(own) or e in done.hiding)
        return done._replace(errors=tuple(errors))

    def _types(self, sandbox: Sandbox, config: TsConfig, path: str) -> bool:
        """Whether it checks a file that it reads. JavaScript has to ask for that."""
        if not path.endswith(JAVASCRIPT + COMPONENTS):
            return True
        if not path.endswith((*JAVASCRIPT, self.framework.extension)):
            return False
        if config.options.get("checkJs") is True:
            return True
        text = sandbox.checkout.text_or_none(path) or ""
        return "@ts-check" in text or (path.endswith(COMPONENTS) and is_typescript(path, text))
