"""The project's own tsc, over the tsconfig files that no framework's checker takes."""

import posixpath
from collections.abc import Mapping

from codegenie_node.managers.download import Downloaded
from codegenie_node.project.tsconfig import TsConfig
from codegenie_node.project.tsconfig.choose import TsProject
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.typecheck.checker import Checked, Checker
from codegenie_node.typecheck.compiler import Compiler, compilers_of
from codegenie_node.typecheck.launch import TscRun, launch
from codegenie_node.typecheck.runs import check_projects
from codegenie_node.typecheck.scope import Scope


class Tsc(Checker):
    name = "tsc"

    def __init__(self, scope: Scope | None = None) -> None:
        self.scope = scope or Scope()

    def versions(self, downloaded: Downloaded) -> dict[str, str]:
        return {compiler.digest: compiler.version for compiler in compilers_of(downloaded).values()}

    def verify(self, sandbox: Sandbox) -> None:
        for compiler in compilers_of(sandbox.downloaded).values():
            compiler.check_pin(sandbox)

    def keeps_state(self, downloaded: Downloaded) -> bool:
        compilers = compilers_of(downloaded).values()
        return bool(compilers) and all(compiler.keeps_state for compiler in compilers)

    def check(self, sandbox: Sandbox, states: Mapping[str, bytes], *, can_build: bool) -> Checked:
        def takes(config: TsConfig) -> bool:
            return not self.scope.frameworks_of(sandbox.snapshot, config)

        def run(project: TsProject, lenient: bool) -> TscRun:
            path = project.config.path
            state = None if lenient else states.get(path)
            return launch(sandbox, project, _compiler_for(sandbox, path), state, lenient=lenient)

        return check_projects(sandbox, self.scope, takes, run, can_build=can_build)


def _compiler_for(sandbox: Sandbox, tsconfig: str) -> Compiler:
    compilers = compilers_of(sandbox.downloaded)
    folder = posixpath.dirname(tsconfig)
    while folder and folder not in compilers:
        folder = posixpath.dirname(folder)
    # A package without a compiler of its own is checked with a sibling's.
    return compilers.get(folder) or next(iter(compilers.values()))
