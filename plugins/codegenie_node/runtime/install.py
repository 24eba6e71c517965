"""The offline part of an install: the dependencies' scripts, then the project's own."""

from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.scripts import Script, install_scripts
from codegenie_node.runtime.guard import trust_settings
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.steps import Finished, failure_of, run_scripts
from codegenie_node.settings import InstallSettings


class Installed(Finished):
    """A sandbox whose install scripts have run."""


def install(sandbox: Sandbox) -> Installed:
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


def _run_dependency_scripts(sandbox: Sandbox, settings: InstallSettings) -> StepFailed | None:
    manager, checkout = manager_of(sandbox.snapshot), sandbox.checkout
    commands = list(manager.dependency_scripts(sandbox.downloaded))
    for argv in commands:
        sandbox.context.progress(f"Running dependencies' install scripts at the {sandbox.side}")
        done = sandbox.run_script(argv, "install", settings)
        if failure := failure_of(done, "install", "a dependency's install script"):
            return failure
    if commands:
        relinked = manager.relink(sandbox.downloaded, checkout.read, sandbox.writes.binaries())
        for path, content in relinked:
            checkout.write(path, content)
        checkout.restore()
        trust_settings(sandbox.context.base, checkout)
    return None
