"""The steps that later ones rest on: the offline part of the install, and the build."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from codegenie import Completed, Snapshot
from codegenie.ext import RunContext, one_line, printable, tail
from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.toolchain import StepFailed, how_it_ended
from codegenie_node.project.scripts import Script, install_scripts, scripts_for
from codegenie_node.runtime.old_esbuild import with_old_esbuild
from codegenie_node.runtime.sandbox import Access, Sandbox
from codegenie_node.runtime.writes import is_judged, trust_settings
from codegenie_node.settings import BuildSettings, InstallSettings, StepSettings

# How npm, and our own runner for the other managers, name the package whose script failed.
_PACKAGE = re.compile(
    r"^(?:npm (?:error|ERR!) path \S*node_modules/(\S+)|\S*node_modules/(\S+): command failed)$",
    re.M,
)


class ScriptFailed(StepFailed):
    """One of the project's own scripts failed."""

    def __init__(self, step: str, script: Script, done: Completed) -> None:
        super().__init__(f"{step}_failed", f"{script} {how_it_ended(done)}", done.output)
        self.script = script
        self.done = done


@dataclass(frozen=True)
class Finished:
    """A sandbox after a step. It can still be read and used where the step has failed."""

    sandbox: Sandbox
    failure: StepFailed | None = None

    def require(self) -> Self:
        """Raises the failure, if there is one."""
        if self.failure:
            raise self.failure
        return self


class Installed(Finished):
    """A sandbox whose install scripts have run."""


class Built(Finished):
    """A sandbox whose build has run, if it has one."""


def install(sandbox: Sandbox) -> Installed:
    """The dependencies' scripts, then the project's own."""
    settings = sandbox.context.settings[InstallSettings]
    if settings.enabled and settings.command is not None:
        scripts = [Script("", None, settings.command)]
    elif settings.enabled and settings.scripts:
        if failure := _run_dependency_scripts(sandbox, settings):
            return Installed(sandbox, failure)
        scripts = install_scripts(sandbox.snapshot)
    else:
        scripts = []
    return Installed(sandbox, run_scripts(sandbox, scripts, "install", settings))


def build_scripts(context: RunContext, snapshot: Snapshot) -> list[Script]:
    settings = context.settings[BuildSettings]
    return scripts_for(snapshot, "build", settings.command) if settings.enabled else []


def build(installed: Installed) -> Built:
    """Raises StepFailed if the install has failed."""
    sandbox = installed.require().sandbox
    scripts = build_scripts(sandbox.context, sandbox.snapshot)
    settings = sandbox.context.settings[BuildSettings]
    return Built(sandbox, run_scripts(sandbox, scripts, "build", settings))


def run_scripts(
    sandbox: Sandbox, scripts: Sequence[Script], step: str, settings: StepSettings
) -> StepFailed | None:
    """Run each until one fails, then undo their edits to what judges the patch."""
    failure = None
    for script in scripts:
        sandbox.context.progress(f"Running {script} at the {sandbox.side}")
        if not (done := sandbox.run_script(script, step, settings)).ok:
            failure = ScriptFailed(step, script, done)
            break
    if scripts:
        sandbox.checkout.restore(is_judged)
        trust_settings(sandbox.context.base, sandbox.checkout)
    return failure


def _run_dependency_scripts(sandbox: Sandbox, settings: InstallSettings) -> StepFailed | None:
    manager, checkout = manager_of(sandbox.snapshot), sandbox.checkout
    commands = list(manager.dependency_scripts(sandbox.downloaded))
    try:
        access = with_old_esbuild(sandbox) if commands else Access()
    except StepFailed as failure:
        return failure
    for argv in commands:
        sandbox.context.progress(f"Running dependencies' install scripts at the {sandbox.side}")
        done = sandbox.run_script(argv, "install", settings, access)
        if not done.ok:
            return StepFailed("install_failed", dependency_failure(done), done.output)
    if commands:
        relinked = manager.relink(sandbox.downloaded, checkout.read, sandbox.writes.binaries())
        for path, content in relinked:
            checkout.write(path, content)
        checkout.restore()
        trust_settings(sandbox.context.base, checkout)
    return None


def dependency_failure(done: Completed) -> str:
    output = printable(done.output[-50_000:])
    if found := _PACKAGE.findall(output):
        return f"the install script of {one_line(''.join(found[-1]), 100)} {how_it_ended(done)}"
    # With no script to blame, the last line is the manager's own objection.
    cause = one_line(tail(output, 1).partition(". ")[0], 200)
    return f"running the dependencies' install scripts {how_it_ended(done)}: {cause}".rstrip(": ")
