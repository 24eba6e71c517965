"""One run of a side's test scripts, with the probe listening."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from codegenie import Completed
from codegenie.ext import background_work, printable
from codegenie_node.managers.toolchain import how_it_ended
from codegenie_node.project.scripts import Script
from codegenie_node.runtime.application import with_application
from codegenie_node.runtime.sandbox import Access, Sandbox
from codegenie_node.runtime.side import Side
from codegenie_node.runtime.writes import is_judged, trust_settings
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun.commands import is_lone_runner, runs_nothing
from codegenie_node.testrun.instrument import Watch, place_filter, place_probe, place_watcher
from codegenie_node.testrun.restore import restore_tests
from codegenie_node.testrun.results import Case, Results, read_results
from codegenie_node.testrun.selection import test_scripts

# Reasons for a runner's exit code that no result shows, and that a failed test would hide.
_COMPLAINTS = {
    "misses a coverage threshold": re.compile(
        r"coverage threshold for \w+ .{0,30}not met"
        r"|[Cc]overage .{0,80}does not meet .{0,300}threshold"
    ),
    "fails in its teardown": re.compile(
        r"Got error running globalTeardown|error during close|⎯ Startup Error "
    ),
    "throws after a test has ended": re.compile(r"generated asynchronous activity after"),
}


@dataclass(frozen=True)
class ScriptRun:
    script: Script
    done: Completed
    results: Results
    idle: bool
    """The script only prints or exits."""
    kept_going: bool
    """A runner that finished with failed tests was made to exit with 0."""
    observed: Path | None = None
    """The folder that the watcher of packages wrote to."""

    @property
    def has_failures(self) -> bool:
        return any(case.status == "failed" for case in self.results.cases)

    @property
    def stopped_at_failure(self) -> bool:
        """Failed tests may be why it ended, so what else it would have done is unknown."""
        ended = not self.done.timed_out and not self.kept_going
        return ended and self.has_failures and not self.done.ok

    @cached_property
    def trouble(self) -> str | None:
        """What is wrong that failed tests don't explain."""
        if self.done.timed_out or self.done.output_exceeded:
            return how_it_ended(self.done)
        if not self.has_failures:
            return None if self.done.ok else how_it_ended(self.done)
        if not self.results.complete:
            return "stopped before all its tests had run"
        output = printable(self.done.output)
        if complaint := next((k for k, text in _COMPLAINTS.items() if text.search(output)), None):
            return complaint
        if self.kept_going and not self.done.ok:
            return f"{how_it_ended(self.done)} for more than its failed tests"
        return None


@dataclass(frozen=True)
class SuiteRun:
    steps: tuple[ScriptRun, ...]
    failed_guesses: tuple[ScriptRun, ...] = ()
    """Inferred set-up commands that failed. The tests ran all the same."""

    @cached_property
    def cases(self) -> list[Case]:
        return [case for step in self.steps for case in step.results.cases]

    @property
    def passed(self) -> list[Case]:
        return [case for case in self.cases if case.status == "passed"]

    @property
    def failed(self) -> list[Case]:
        return [case for case in self.cases if case.status == "failed"]

    @property
    def runners(self) -> list[str]:
        return sorted({runner for step in self.steps for runner in step.results.runners})

    @property
    def complete(self) -> bool:
        return all(step.results.complete for step in self.steps)

    @property
    def stopped_at_failure(self) -> bool:
        return any(step.stopped_at_failure for step in self.steps)

    @property
    def troubled(self) -> dict[str, ScriptRun]:
        """By the script's name and folder."""
        return {str(step.script): step for step in self.steps if step.trouble}

    @property
    def green(self) -> bool:
        return not self.failed and not self.troubled

    @property
    def unread(self) -> list[ScriptRun]:
        """The scripts of other runners, for which there is only the exit code."""
        return [step for step in self.steps if not step.results.runners and not step.idle]


def run_suite(
    side: Side, *, keep_going: bool = False, watch: Watch | None = None, only: Sequence[str] = ()
) -> SuiteRun:
    """With `keep_going`, a script goes on past a runner whose tests fail.

    With `only`, the runners that can do so leave out all other test files.

    Raises StepFailed if the install or a service fails. A failed build is for its own signal.
    """
    scripts = test_scripts(side.context, side.snapshot)
    inferred = any(found.setting == "tests.setup" for found in side.context.settings.inferred)

    def run_all(side: Side) -> SuiteRun:
        restore_tests(side)
        sandbox = side.built.sandbox
        with _services(sandbox) as access:
            # Without access, the set-up is for services that are missing.
            failed = _set_up(sandbox, access, go_on=inferred) if access else ()
            if failed and not inferred:
                return SuiteRun(failed)
            services = access or Access()
            steps = (_run(sandbox, script, services, keep_going, watch, only) for script in scripts)
            return SuiteRun(tuple(steps), failed)

    return side.attempt(run_all)


def _services(sandbox: Sandbox) -> AbstractContextManager[Access | None]:
    if not sandbox.context.settings[TestsSettings].services:
        return nullcontext(Access())
    from codegenie_node.runtime.services.running import running_services  # few projects have any

    return running_services(sandbox)


def _set_up(sandbox: Sandbox, access: Access, *, go_on: bool) -> tuple[ScriptRun, ...]:
    """The commands that failed. Each is judged as a test script would be, against the base's."""
    context, settings = sandbox.context, sandbox.context.settings[TestsSettings]
    failed = []
    for command in settings.setup:
        script = Script("", None, command)
        context.progress(f"Running {script} at the {sandbox.side.replace('-', ' ')}")
        if not (done := sandbox.run_script(script, "tests", settings, access)).ok:
            failed.append(ScriptRun(script, done, Results(), idle=False, kept_going=False))
            if not go_on:
                break
    if settings.setup:
        # A migration is the patch's code, and may have rewritten the tests that judge it.
        sandbox.checkout.restore(is_judged)
        trust_settings(context.base, sandbox.checkout)
    return tuple(failed)


def _run(
    sandbox: Sandbox,
    script: Script,
    services: Access,
    keep_going: bool,
    watch: Watch | None,
    only: Sequence[str],
) -> ScriptRun:
    context, settings = sandbox.context, sandbox.context.settings[TestsSettings]
    keep_going = keep_going or is_lone_runner(sandbox.snapshot, script)
    folder = Path(tempfile.mkdtemp(dir=context.scratch, prefix="tests-")).resolve()
    probe, results = folder / "probe", folder / "results"
    results.mkdir()
    option = place_probe(probe, sandbox.downloaded.toolchain.node, keep_going)
    if only:
        place_filter(probe, [sandbox.checkout.project.resolve() / path for path in only])
    observed = place_watcher(probe, watch, sandbox.checkout.project.resolve()) if watch else None
    own = {**sandbox.downloaded.toolchain.environment, **settings.env, **(services.env or {})}
    env = {
        **(services.env or {}),
        "NODE_OPTIONS": f"{option} {own.get('NODE_OPTIONS', '')}".strip(),
        "PATH": f"{probe / 'bin'}:{own['PATH']}",
    }
    context.progress(f"Running {script} at the {sandbox.side.replace('-', ' ')}")
    writable = [results, observed] if observed else [results]
    access = replace(services, env=env, readable=[probe, *services.readable], writable=writable)
    # A test that fails on a busy machine at the base would excuse a real break.
    for thread in background_work():
        thread.join()
    done = sandbox.run_script(script, "tests", settings, with_application(sandbox, access))
    found = read_results(results, sandbox.checkout.project.resolve())
    found = replace(found, cases=tuple(_unless_hollow(case, sandbox) for case in found.cases))
    idle = runs_nothing(sandbox.snapshot, script)
    run = ScriptRun(script, done, found, idle, keep_going, observed)
    # A runner may have exited with 0 in spite of them, so the jail has let it pass.
    if (run.has_failures or not found.complete) and done.shortage:
        raise done.shortage
    return run


def _unless_hollow(case: Case, sandbox: Sandbox) -> Case:
    """node:test calls a file without tests a passed test. Only one of plain assertions is."""
    if case.titles or case.status != "passed":
        return case
    code = sandbox.checkout.read(case.file) or b""
    return replace(case, status="skipped") if b"node:test" in code or b"(" not in code else case
