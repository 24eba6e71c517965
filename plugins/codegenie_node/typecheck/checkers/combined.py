"""All of a project's checkers as one, with one baseline."""

from collections.abc import Mapping

from codegenie import Snapshot
from codegenie_node.managers.download import Downloaded
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.typecheck.checker import Checked, Checker
from codegenie_node.typecheck.checkers.tsc import Tsc
from codegenie_node.typecheck.scope import Scope


class Combined(Checker):
    name = Tsc.name

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def versions(self, downloaded: Downloaded) -> dict[str, str]:
        checkers = self._checkers(downloaded.snapshot)
        return {k: v for checker in checkers for k, v in checker.versions(downloaded).items()}

    def verify(self, sandbox: Sandbox) -> None:
        for checker in self._checkers(sandbox.snapshot):
            checker.verify(sandbox)

    def keeps_state(self, downloaded: Downloaded) -> bool:
        return all(c.keeps_state(downloaded) for c in self._checkers(downloaded.snapshot))

    def check(self, sandbox: Sandbox, states: Mapping[str, bytes], *, can_build: bool) -> Checked:
        if self.scope.frameworks(sandbox.snapshot):
            Tsc().verify(sandbox)  # the build may run it, though this check does not
        found = []
        for checker in self._checkers(sandbox.snapshot):
            if checker.versions(sandbox.downloaded):
                found.append(checker.check(sandbox, states, can_build=can_build))
                if found[-1].needs_build:
                    return found[-1]
        return Checked(
            projects=tuple(dict.fromkeys(path for each in found for path in each.projects)),
            errors=tuple(dict.fromkeys(error for each in found for error in each.errors)),
            hiding=tuple(dict.fromkeys(error for each in found for error in each.hiding)),
            misconfigured={k: v for each in found for k, v in each.misconfigured.items()},
            files=frozenset().union(*(each.files for each in found)),
            states={k: v for each in found for k, v in each.states.items()},
        )

    def _checkers(self, side: Snapshot) -> list[Checker]:
        if not self.scope.frameworks(side):
            return [Tsc(self.scope)]
        from codegenie_node.typecheck.checkers.astro_check import AstroCheck
        from codegenie_node.typecheck.checkers.svelte_check import SvelteCheck
        from codegenie_node.typecheck.checkers.vue_tsc import VueTsc

        # svelte-check is last because it runs the project's svelte.config.js.
        others = (VueTsc(self.scope), AstroCheck(self.scope), SvelteCheck(self.scope))
        return [Tsc(self.scope), *(c for c in others if self.scope.folders(side, c.framework))]
