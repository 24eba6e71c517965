"""The project's build."""

from codegenie import Snapshot
from codegenie.ext import RunContext
from codegenie_node.project.scripts import Script, scripts_for
from codegenie_node.runtime.install import Installed
from codegenie_node.runtime.steps import Finished, run_scripts
from codegenie_node.settings import BuildSettings


class Built(Finished):
    """A sandbox whose build has run, if it has one."""


def build_scripts(context: RunContext, snapshot: Snapshot) -> list[Script]:
    settings = context.settings[BuildSettings]
    return scripts_for(snapshot, "build", settings.command) if settings.enabled else []


def build(installed: Installed) -> Built:
    """Raises StepFailed if the install has failed."""
    sandbox = installed.require().sandbox
    scripts = build_scripts(sandbox.context, sandbox.snapshot)
    settings = sandbox.context.settings[BuildSettings]
    return Built(sandbox, run_scripts(sandbox, scripts, "build", settings))
