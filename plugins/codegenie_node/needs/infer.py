"""The settings that a project's own files imply."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from codegenie import CodegenieError, Snapshot
from codegenie.ext import Inferred, SettingsSource
from codegenie_node.needs import in_code, node_version, servers, services, setup, suites
from codegenie_node.needs.calls import full_text
from codegenie_node.needs.environment import Environment
from codegenie_node.needs.in_ci import InCi
from codegenie_node.needs.project import Project
from codegenie_node.needs.servers import Server
from codegenie_node.project.manifest import MANIFEST


class NodeNeeds(SettingsSource):
    def infer(self, base: Snapshot) -> Iterable[Inferred]:
        try:
            return list(Needs(Project(base)).settings()) if MANIFEST in base else []
        except CodegenieError:  # the signal that needs the broken file will say what is wrong
            return []


class Needs:
    def __init__(self, project: Project, *, bold: bool = False) -> None:
        """With `bold`, it also takes what is only likely, for `init` to try."""
        self._project, self._bold = project, bold
        self.ci = InCi(project)
        self._env = Environment(project, self.ci, bold)

    def settings(self) -> Iterator[Inferred]:
        yield from filter(None, [node_version.accepted(self._project, self.ci.jobs)])
        env = self._env
        steps = {"install": env.install, "typecheck": env.typecheck, "build": env.build}
        if self.ci.scripts or suites.has_any(self._project):
            yield from self._for_the_tests()
            steps["tests"] = env.tests
        for step, found in steps.items():
            yield from (Inferred(f"{step}.env.{name}", *value) for name, value in found.items())

    def _for_the_tests(self) -> Iterator[Inferred]:
        manifest = self._project.path(MANIFEST)
        source = self.ci.test_runs[0].job.source if self.ci.test_runs else manifest
        if self.ci.scripts not in ([], ["test"]):
            yield Inferred("tests.scripts", self.ci.scripts, source)
        for kind in self.kinds:
            declared = _of(kind, self._in_ci) or _of(kind, self._composed)
            wanted = _of(kind, self._wanted) or _of(kind, self._mentioned)
            yield services.setting(wanted, declared or ([] if wanted else [Server(kind, manifest)]))
        if commands := self._setup():
            yield Inferred("tests.setup", commands, source)

    @cached_property
    def kinds(self) -> list[str]:
        """CI's servers. Where CI does not say which, those that the tests evidently use."""
        kinds = [server.kind for server in self._in_ci]
        driven = services.driven(self._project)
        uses_compose = "compose" in full_text("test", self._project.manifest.scripts)
        is_open = self._bold or uses_compose or not self.ci.test_runs
        if driven and is_open and self._project.has_tests:
            named = [kind for kind in driven if kind in self._named_kinds()]
            real = [kind for kind in named if not services.has_stand_in(self._project, kind)]
            kinds += (named or driven[:1]) if self._bold else real
        return list(dict.fromkeys(kinds))

    def _named_kinds(self) -> set[str]:
        """Of several databases that the project could use, its variables choose one."""
        wanted = {server.kind for server in self._wanted}
        others = {server.kind for server in (*self._composed, *self._mentioned)}
        has_sqlite = any("sqlite" in value.text for value in self._env.tests.values())
        return wanted | (others & {"redis"} if wanted - {"redis"} or has_sqlite else others)

    def _setup(self) -> list[str]:
        commands = [setup.command(self._project, call) for _, call in self.ci.setup_calls]
        if not commands and set(self.kinds) - {"redis"} and (self._bold or not self.ci.test_runs):
            commands = setup.evident_migration(self._project, self.ci.scripts)
        scripts = list(self._project.manifest.scripts) if self._bold else self.ci.scripts
        return [*setup.env_file(self._project, scripts), *dict.fromkeys(commands)]

    @cached_property
    def _in_ci(self) -> list[Server]:
        env = self._env.example | self._env.tests
        return [
            s for run in self.ci.test_runs for s in services.started_by(self._project, run, env)
        ]

    @cached_property
    def _composed(self) -> list[Server]:
        return services.in_compose_files(self._project, self._env.example | self._env.tests)

    @cached_property
    def _mentioned(self) -> list[Server]:
        return in_code.addresses(self._project, everywhere=self._bold)

    @cached_property
    def _wanted(self) -> list[Server]:
        """The servers that the tests will look for."""
        known = [*(server.kind for server in self._in_ci), *services.driven(self._project)]
        usual = next((kind for kind in known if kind != "redis"), None)
        env = self._env.tests | in_code.script_variables(self._project, self.ci.scripts)
        return [*servers.of_variables(env, usual), *in_code.configured(self._project, usual)]


def _of(kind: str, among: Iterable[Server]) -> list[Server]:
    return [server for server in among if server.kind == kind]
