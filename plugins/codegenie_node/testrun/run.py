"""One run of a tree's test scripts, with the probe listening."""

import json
import re
import shlex
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from codegenie import Completed
from codegenie.ext import printable
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.scripts import Script, scripts_for
from codegenie_node.runtime.tree import Tree, how_it_ended
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun.commands import is_lone_runner, runs_nothing
from codegenie_node.testrun.results import Case, Results, read_results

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

# For scripts that set NODE_OPTIONS themselves. Under Node's permission model the probe can't load.
_NODE_SHIM = """#!/bin/sh
option={option}
case " $* $NODE_OPTIONS " in
*" --permission "* | *" --experimental-permission "*) NODE_OPTIONS=${{NODE_OPTIONS#"$option"}} ;;
*"$option"*) ;;
*)
  case "${{NODE_OPTIONS+set}}:$PATH" in
  set*:{folder}:*) NODE_OPTIONS="$option $NODE_OPTIONS" ;;
  esac ;;
esac
exec {node} "$@"
"""


@dataclass(frozen=True)
class Step:
    script: Script
    done: Completed
    results: Results
    idle: bool
    """The script only prints or exits."""
    kept_going: bool
    """A runner that finished with failed tests was made to exit with 0."""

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
    steps: tuple[Step, ...]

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
    def troubled(self) -> dict[str, Step]:
        """By the script's folder."""
        return {step.script.folder: step for step in self.steps if step.trouble}

    @property
    def green(self) -> bool:
        return not self.failed and not self.troubled

    @property
    def unread(self) -> list[Step]:
        """The scripts of other runners, for which there is only the exit code."""
        return [step for step in self.steps if not step.results.runners and not step.idle]


def prepare(tree: Tree) -> None:
    """Raises StepFailed if the install fails. A failed build is the build signal's to judge."""
    tree.install()
    with suppress(StepFailed):
        tree.build()


def run_suite(tree: Tree, *, keep_going: bool = False) -> SuiteRun:
    """With `keep_going`, a script goes on past a runner whose tests fail. Raises StepFailed."""
    scripts = scripts_for(tree.snapshot, "test", tree.context.settings[TestsSettings].command)
    if scripts:
        prepare(tree)

    def run_all() -> list[Step]:
        return [_run(tree, s, keep_going or is_lone_runner(tree.snapshot, s)) for s in scripts]

    return SuiteRun(tuple(tree.attempt(run_all)))


def _run(tree: Tree, script: Script, keep_going: bool) -> Step:
    settings = tree.context.settings[TestsSettings]
    folder = Path(tempfile.mkdtemp(dir=tree.context.scratch, prefix="tests-")).resolve()
    probe, results = folder / "probe", folder / "results"
    results.mkdir()
    option = _place_probe(probe, tree.tools.node.executable, keep_going)
    own = {**tree.toolchain.environment, **settings.env}
    env = {
        "NODE_OPTIONS": f"{option} {own.get('NODE_OPTIONS', '')}".strip(),
        "PATH": f"{probe / 'bin'}:{own['PATH']}",
    }
    tree.context.progress(f"Running {script} at the {tree.side.replace('-', ' ')}")
    done = tree.run_script(
        script, settings, step="tests", env=env, readable=[probe], writable=[results]
    )
    found = read_results(results, tree.checkout.project.resolve())
    found = replace(found, cases=tuple(_unless_hollow(case, tree) for case in found.cases))
    return Step(script, done, found, runs_nothing(tree.snapshot, script), keep_going)


def _unless_hollow(case: Case, tree: Tree) -> Case:
    """node:test calls a file without tests a passed test. Only one of plain assertions is."""
    if case.titles or case.status != "passed":
        return case
    code = tree.checkout.read(case.file) or b""
    return replace(case, status="skipped") if b"node:test" in code or b"(" not in code else case


def _place_probe(probe: Path, node: Path, keep_going: bool) -> str:
    """Copy the probe to where a jail may read it, and return the option that loads it."""
    shim = probe / "bin/node"
    shim.parent.mkdir(parents=True)
    for source in Path(__file__).with_name("probe").glob("*.cjs"):
        shutil.copyfile(source, probe / source.name)
    if keep_going:
        (probe / "keep-going").touch()
    option = f"--require {json.dumps(str(probe / 'preload.cjs'), ensure_ascii=False)}"
    parts = {"option": option, "folder": shim.parent, "node": node}
    shim.write_text(_NODE_SHIM.format_map({k: shlex.quote(str(v)) for k, v in parts.items()}))
    shim.chmod(0o755)
    return option
