"""The variables for each step: CI's, over a file for the tests, over the example."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from codegenie_node.needs import gaps, services, variables
from codegenie_node.needs.in_ci import Calls, InCi
from codegenie_node.needs.project import Project, Value, Variables
from codegenie_node.project.ci import compose
from codegenie_node.project.ci.shape import UNKNOWN
from codegenie_node.project.scripts import install_scripts, scripts_for

# These load the project's configuration, or make types from its variables, before any test runs.
_GENERATORS = {"next", "nuxt", "astro", "@sveltejs/kit", "prisma"}
_BUNDLERS = _GENERATORS | {"vite", "gatsby", "react-scripts", "@vue/cli-service"}
_INSTALL_SWITCH = re.compile("SKIP|INSTALL|HUSKY")


@dataclass(frozen=True)
class Environment:
    project: Project
    ci: InCi
    bold: bool

    @cached_property
    def example(self) -> Variables:
        path = variables.example_file(self.project)
        own = variables.read_env_file(self.project, path) if path else {}
        return self._composed(own) | own if self.bold else own

    def _composed(self, example: Variables) -> Variables:
        """What a compose file gives to the application itself."""
        known = {name: value.text for name, value in example.items()}
        for path in services.compose_files(self.project):
            if found := compose.application_variables(self.project.root, path, known):
                return {name: Value(text, path) for name, text in found.items()}
        return {}

    @property
    def install(self) -> Variables:
        reads_them = self._uses(_GENERATORS) and bool(install_scripts(self.project.base))
        env = self._of_step(self.ci.calls_of("install"), reads_them)
        needed = {name: v for name, v in env.items() if reads_them or _INSTALL_SWITCH.search(name)}
        return _without(needed, ("NODE_ENV", "CI"))

    @property
    def typecheck(self) -> Variables:
        generates = _GENERATORS & self.project.dependencies
        return _without(self._of_build, ("NODE_ENV", "CI")) if generates else {}

    @property
    def build(self) -> Variables:
        env = self._of_build if scripts_for(self.project.base, "build") else {}
        # It keeps some builds from failing on warnings.
        return env if "CI" in env and env["CI"].text == "false" else _without(env, ["CI"])

    @cached_property
    def tests(self) -> Variables:
        """Where CI runs the tests without the example, they don't need it."""
        path = variables.file_for_tests(self.project)
        own = variables.read_env_file(self.project, path) if path else {}
        own = {name: value for name, value in own.items() if not variables.is_blank(name, value)}
        takes_example = self.bold or not (self.ci.test_runs or self.project.is_library)
        calls = [*self.ci.setup_calls, *reversed(self.ci.test_calls)]
        below = (self.example if takes_example else {}) | self._copied(calls)
        loaded = variables.names_in(self.project, ".env", ".env.local", ".env.test")
        return _without(self._layered(calls, own, below, loaded), ["CI"])

    @cached_property
    def _of_build(self) -> Variables:
        return self._of_step(self.ci.calls_of("build"), self._uses(_BUNDLERS))

    def _uses(self, packages: set[str]) -> bool:
        return self.bold or bool(packages & self.project.dependencies)

    def _of_step(self, calls: Calls, reads_env_files: bool) -> Variables:
        takes_example = reads_env_files and (self.bold or not self.project.is_library)
        below = self.example | self._copied(calls[:1]) if takes_example else {}
        loaded = variables.names_in(self.project, ".env", ".env.local", ".env.production")
        return self._layered(calls[:1], {}, below, loaded)

    def _layered(
        self, calls: Calls, own: Variables, example: Variables, loaded: set[str]
    ) -> Variables:
        """The project's loader sets the `loaded` names, but only if the environment has not."""
        given = {
            name: Value(text, run.job.source)
            for run, call in calls
            for name, text in call.env.items()
        }
        secrets = {name for name, value in given.items() if UNKNOWN in value.text}
        example = {name: v for name, v in self.example.items() if name in secrets} | example
        env = _without(self._usable(example), loaded) | own | _without(given, secrets)
        if self.bold:
            declared = given | self.example | env
            env |= gaps.filled(self.project, declared, services.driven(self.project))
        return variables.allowed(env)

    def _copied(self, calls: Calls) -> Variables:
        """Those of the env files that the jobs make. The example stands in for a secret one."""
        found: Variables = {}
        folders = (*self.project.packages, *self.project.folders)
        for target, path in (copy for run, _ in calls for copy in run.copies.items()):
            if posixpath.dirname(target) in folders:
                is_secret = path == UNKNOWN
                found |= self.example if is_secret else variables.read_env_file(self.project, path)
        return found

    def _usable(self, example: Variables) -> Variables:
        """An example is written for development, and has gaps that only a person can fill."""
        # SvelteKit exports each name that is set, and a build that imports a missing one fails.
        keeps_blanks = "@sveltejs/kit" in self.project.dependencies
        kept = {n: v for n, v in example.items() if keeps_blanks or not variables.is_blank(n, v)}
        return _without(kept, ("NODE_ENV", "DEBUG"))


def _without(env: Variables, names: Collection[str]) -> Variables:
    return {name: value for name, value in env.items() if name not in names}
