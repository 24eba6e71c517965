"""The settings that a project's own files imply."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from codegenie import CodegenieError, Snapshot
from codegenie.ext import Inferred, SettingsSource
from codegenie_node.needs import gaps, node_version, servers, services, suites, variables
from codegenie_node.needs.calls import full_text
from codegenie_node.needs.pipeline import Call, Run, own_calls, runs
from codegenie_node.needs.project import Project, Value, Variables
from codegenie_node.project.ci.shape import UNKNOWN, Job
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.project.scripts import install_scripts, scripts_for

# These load the project's configuration, or make types from its variables, before any test runs.
_GENERATORS = {"next", "nuxt", "astro", "@sveltejs/kit", "prisma"}
_BUNDLERS = _GENERATORS | {"vite", "gatsby", "react-scripts", "@vue/cli-service"}
_NEEDS_ENV_FILE = re.compile(r"--env-file[ =](\./)?\.env(?![\w.-])|\benv-cmd (?!-[fe])")


class NodeNeeds(SettingsSource):
    def infer(self, base: Snapshot) -> Iterable[Inferred]:
        try:
            return Needs(Project(base)).settings() if MANIFEST in base else []
        except CodegenieError:  # the signal that needs the broken file will say what is wrong
            return []


@dataclass(frozen=True)
class Needs:
    project: Project
    bold: bool = False
    """Whether to take what is only likely, for `init` to try."""

    def settings(self) -> list[Inferred]:
        found = [node_version.accepted(self.project, self.jobs), *self.step_settings()]
        return list(filter(None, [*found, *self.test_settings()]))

    def step_settings(self) -> Iterator[Inferred]:
        """The variables for the install, the build and the type check."""
        base, dependencies = self.project.base, self.project.dependencies
        generates = self.bold or bool(_GENERATORS & dependencies)
        own_scripts = generates and bool(install_scripts(base))
        install = self._step_env(("install", "ci", "i"), own_scripts)
        if not own_scripts:
            install = {n: v for n, v in install.items() if re.search("SKIP|INSTALL|HUSKY", n)}
        yield from _env_settings("install", _without(install, "NODE_ENV", "CI"))
        build = self._step_env(("build",), self.bold or bool(_BUNDLERS & dependencies))
        if scripts_for(base, "build"):  # CI=false keeps some builds from failing on warnings
            usual = "CI" if build.get("CI", ("",))[0] != "false" else ""
            yield from _env_settings("build", _without(build, usual))
        if _GENERATORS & dependencies:
            yield from _env_settings("typecheck", _without(build, "NODE_ENV", "CI"))

    def test_settings(self) -> Iterator[Inferred]:
        if not self.scripts and not scripts_for(self.project.base, "test"):
            return
        source = self.test_runs[0].job.source if self.test_runs else self.project.path(MANIFEST)
        if self.scripts not in ([], ["test"]):
            yield Inferred("tests.scripts", self.scripts, source)
        wanted = self._wanted(self.test_env)
        declared = [*self.ci_servers, *(self._composed if self.kinds else [])]
        for kind in self.kinds:
            from_ci = [server for server in self.ci_servers if server.kind == kind]
            unnamed = [servers.Server(kind, self.project.path(MANIFEST))]
            is_named = any(server.kind == kind for server in (*wanted, *declared))
            yield services.setting(kind, wanted, from_ci or (declared if is_named else unnamed))
        if self.setup:
            yield Inferred("tests.setup", self.setup, source)
        yield from _env_settings("tests", _without(self.test_env, "CI"))

    @cached_property
    def runs(self) -> list[Run]:
        return runs(self.project)

    @cached_property
    def jobs(self) -> list[Job]:
        """Those that test or build the project. One that publishes it may use any Node."""
        own = [(run.job, list(own_calls(self.project, run))) for run in self.runs]
        tests = [j for j, calls in own if any(suites.is_test_call(self.project, c) for c in calls)]
        return tests or [job for job, calls in own if any(c.script == "build" for c in calls)]

    @cached_property
    def _tests(self) -> dict[str, tuple[Run, Call]]:
        """For each script, the first job that runs it: one with servers, if there is one."""
        found: dict[str, tuple[Run, Call]] = {}
        scripts = self.project.manifest.scripts
        ranked = sorted(self.runs, key=lambda run: not services.started_by(self.project, run, {}))
        for run in ranked:
            for call in own_calls(self.project, run):
                if suites.is_test_call(self.project, call):
                    is_own = call.folder == self.project.folder
                    is_script = is_own and call.script in scripts
                    name = call.script or "" if is_script else ""
                    found.setdefault(suites.plain_name(name, scripts), (run, call))
        return found

    @cached_property
    def scripts(self) -> list[str]:
        has_servers = any(services.started_by(self.project, r, {}) for r, _ in self._tests.values())
        in_ci = sorted(self._tests, key=lambda name: name != "test")
        return suites.chosen_scripts(self.project, in_ci, has_servers)

    @cached_property
    def _test_calls(self) -> list[tuple[Run, Call]]:
        """Those of the chosen scripts, or else the one that is most like them."""
        chosen = [found for name, found in self._tests.items() if name in self.scripts]
        unnamed = [self._tests[""]] if "" in self._tests and "test" not in self._tests else []
        scripts = self.project.manifest.scripts
        alike = [found for name, found in self._tests.items() if suites.is_like_test(name, scripts)]
        return [*chosen, *unnamed] or alike[:1]

    @property
    def test_runs(self) -> list[Run]:
        return list({id(run): run for run, _ in self._test_calls}.values())

    @cached_property
    def example(self) -> Variables:
        path = variables.example_file(self.project)
        return variables.read_env_file(self.project, path) if path else {}

    @cached_property
    def test_env(self) -> Variables:
        path = variables.file_for_tests(self.project)
        own = variables.read_env_file(self.project, path) if path else {}
        own = {name: value for name, value in own.items() if not variables.is_blank(name, value)}
        calls = [(run, call) for run in self.test_runs for _, call in self._setup_of(run)]
        in_ci, copied = self._of_ci([*calls, *reversed(self._test_calls)])
        unasked = not self.test_runs and not self.project.is_library
        example = self.example if unasked or self.bold else {}
        taken = variables.names_in(self.project, ".env", ".env.local", ".env.test")
        defaults = _without(self._usable(example | copied), *taken)
        env = defaults | own | self._filled(in_ci, taken | own.keys())
        return variables.allowed(env | self._made_up(in_ci | env, taken))

    @cached_property
    def ci_servers(self) -> list[servers.Server]:
        env = self.example | self.test_env
        return [s for run in self.test_runs for s in services.started_by(self.project, run, env)]

    @cached_property
    def kinds(self) -> list[str]:
        """CI's. Where CI does not show how the tests are run, those that they evidently use."""
        kinds = [server.kind for server in self.ci_servers]
        if self.project.has_tests and (self.bold or not self.test_runs):
            driven = services.driven(self.project)
            wanted = [server.kind for server in self._wanted(self.test_env)]
            named = wanted + [server.kind for server in self._composed] if driven else []
            if {"postgresql", "mysql", "mongodb"} & set(wanted):  # of several drivers, one is used
                named = [kind for kind in named if kind in wanted or kind == "redis"]
            if any("sqlite" in value.text for value in self.test_env.values()):
                named = [kind for kind in named if kind in wanted]
            evident = [
                k for k in driven if k in named and not services.has_stand_in(self.project, k)
            ]
            kinds += ([k for k in driven if k in named] or driven[:1]) if self.bold else evident
        return list(dict.fromkeys(kinds))

    @cached_property
    def setup(self) -> list[str]:
        commands = [line for run in self.test_runs for line, _ in self._setup_of(run)]
        has_database = bool(set(self.kinds) - {"redis"})
        # A suite that is not run may be the only one that needs the tables.
        is_evident = not self.test_runs and not suites.other_scripts(self.project, self.scripts)
        if has_database and not commands and (is_evident or self.bold):
            commands = suites.evident_migration(self.project, self.scripts)
        scripts = self.project.manifest.scripts
        text = "\n".join(full_text(name, scripts) for name in self.scripts)
        if _NEEDS_ENV_FILE.search(text) and ".env" not in self.project.base:
            commands.insert(0, shlex.join(["touch", ".env"]))  # its variables are given already
        return list(dict.fromkeys(commands))

    def _setup_of(self, run: Run) -> list[tuple[str, Call]]:
        return list(suites.setup_in(self.project, run))

    @cached_property
    def _composed(self) -> list[servers.Server]:
        return services.in_compose_files(self.project, self.example | self.test_env)

    def _wanted(self, env: Variables) -> list[servers.Server]:
        """The servers that the tests will look for."""
        known = [*(server.kind for server in self.ci_servers), *services.driven(self.project)]
        usual = next((kind for kind in known if kind != "redis"), None)
        return [*servers.of_variables(env, usual), *services.in_orm_files(self.project)]

    def _step_env(self, names: tuple[str, ...], takes_example: bool) -> Variables:
        calls = [
            (run, call)
            for run in (*self.test_runs, *self.runs)
            for call in own_calls(self.project, run)
            if call.script in names
        ]
        in_ci, copied = self._of_ci(calls[:1])
        unasked = takes_example and not (self.project.is_library and not self.bold)
        taken = variables.names_in(self.project, ".env", ".env.local", ".env.production")
        defaults = self._usable(self.example | copied if unasked else {})
        env = _without(defaults, *taken) | self._filled(in_ci, taken)
        return variables.allowed(env | self._made_up(in_ci | env, taken))

    def _made_up(self, env: Variables, taken: Iterable[str]) -> Variables:
        if not self.bold:
            return {}
        made_up = gaps.filled(self.project, self.example | env, services.driven(self.project))
        return _without(made_up, *taken)

    def _of_ci(self, calls: Iterable[tuple[Run, Call]]) -> tuple[Variables, Variables]:
        """The variables that these calls have, and those of the env files that their jobs make."""
        given: Variables = {}
        copied: Variables = {}
        for run, call in calls:
            given |= {name: Value(text, run.job.source) for name, text in call.env.items()}
            for target, path in run.copies.items():
                if target.rpartition("/")[0] in (*self.project.packages, *self.project.folders):
                    is_secret = path == UNKNOWN
                    copied |= (
                        self.example if is_secret else variables.read_env_file(self.project, path)
                    )
        return given, copied

    def _filled(self, in_ci: Variables, taken: Iterable[str]) -> Variables:
        """With the example's value for each secret."""
        example = _without(self._usable(self.example), *taken)
        found = {n: example.get(n) if UNKNOWN in v.text else v for n, v in in_ci.items()}
        return {name: value for name, value in found.items() if value}

    def _usable(self, example: Variables) -> Variables:
        """An example is written for development, and has gaps that only a person can fill."""
        # SvelteKit exports each name that is set, and a build that imports a missing one fails.
        keeps_blanks = "@sveltejs/kit" in self.project.dependencies
        kept = {n: v for n, v in example.items() if keeps_blanks or not variables.is_blank(n, v)}
        return _without(kept, "NODE_ENV", "DEBUG")


def _without(env: Variables, *names: str) -> Variables:
    return {name: value for name, value in env.items() if name not in names}


def _env_settings(step: str, env: Variables) -> Iterator[Inferred]:
    return (Inferred(f"{step}.env.{name}", *value) for name, value in env.items())
