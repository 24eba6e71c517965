"""How the project's own CI tests it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from codegenie_node.needs import services, setup, suites
from codegenie_node.needs.pipeline import Call, Run, own_calls, runs
from codegenie_node.needs.project import Project
from codegenie_node.project.ci.shape import Job

Calls = list[tuple[Run, Call]]


@dataclass(frozen=True)
class InCi:
    project: Project

    @cached_property
    def jobs(self) -> list[Job]:
        """Those that test the project, or else build it. One that publishes may use any Node."""
        tests = self._calls(self._runs, ())
        publishing = {id(run) for run, _ in self._calls(self._runs, ("publish",))}
        builds = [found for found in self.calls_of("build") if id(found[0]) not in publishing]
        return [run.job for run in _distinct(tests or builds)]

    @cached_property
    def scripts(self) -> list[str]:
        """The scripts to run as the tests. Empty where that is not for CI to say."""
        has_servers = any(self._has_servers(run) for run in _distinct(self._tests.values()))
        named = sorted(self._tests, key=lambda name: name != "test")
        return suites.chosen_scripts(self.project, named, has_servers)

    @cached_property
    def test_calls(self) -> Calls:
        """Those of the chosen scripts, or else the one that is most like them."""
        chosen = [found for name, found in self._tests.items() if name in self.scripts]
        unnamed = [self._tests[""]] if "" in self._tests and "test" not in self._tests else []
        scripts = self.project.manifest.scripts
        alike = [found for name, found in self._tests.items() if suites.is_like_test(name, scripts)]
        return [*chosen, *unnamed] or alike[:1]

    @cached_property
    def test_runs(self) -> list[Run]:
        return _distinct(self.test_calls)

    @cached_property
    def setup_calls(self) -> Calls:
        return [(run, call) for run in self.test_runs for call in setup.in_run(self.project, run)]

    def calls_of(self, *scripts: str) -> Calls:
        """Those in the tests' own jobs come first."""
        return self._calls([*self.test_runs, *self._runs], scripts)

    @cached_property
    def _runs(self) -> list[Run]:
        return runs(self.project)

    @cached_property
    def _tests(self) -> dict[str, tuple[Run, Call]]:
        """For each script, the first job that runs it: one with servers, if there is one.

        Tests that are run in another way have an empty name.
        """
        found: dict[str, tuple[Run, Call]] = {}
        scripts = self.project.manifest.scripts
        ranked = sorted(self._runs, key=lambda run: not self._has_servers(run))
        for run, call in self._calls(ranked, ()):
            is_script = call.folder == self.project.folder and call.script in scripts
            name = suites.plain_name(call.script or "", scripts) if is_script else ""
            found.setdefault(name, (run, call))
        return found

    def _calls(self, among: Iterable[Run], scripts: tuple[str, ...]) -> Calls:
        """Without `scripts`, those that run tests."""
        return [
            (run, call)
            for run in among
            for call in own_calls(self.project, run)
            if (call.script in scripts if scripts else suites.is_test_call(self.project, call))
        ]

    def _has_servers(self, run: Run) -> bool:
        return bool(services.started_by(self.project, run, {}))


def _distinct(calls: Iterable[tuple[Run, Call]]) -> list[Run]:
    return list(dict.fromkeys(run for run, _ in calls))
