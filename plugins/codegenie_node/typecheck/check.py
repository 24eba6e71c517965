"""The type check of one side: installing, generating and building what the checker needs."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.scripts import Script
from codegenie_node.runtime.side import Side
from codegenie_node.runtime.steps import build_scripts, run_scripts
from codegenie_node.settings import InstallSettings, StepSettings, TypecheckSettings
from codegenie_node.typecheck.checker import Checked, Checker


def check_side(
    side: Side, checker: Checker, states: Mapping[str, bytes], *, needs_build: bool = False
) -> Checked:
    """Raises StepFailed or Substituted."""
    if not checker.versions(side.downloaded):
        return Checked()
    side.once(_generate_types)
    if not needs_build:
        can_build = bool(build_scripts(side.context, side.snapshot))
        checked = checker.check(side.installed.sandbox, states, can_build=can_build)
        if not checked.needs_build:
            return checked
        states = {}
    # Until a module exists, all that comes from it is `any` and so goes unchecked.
    with suppress(StepFailed):
        side.built.require()
    checked = checker.check(side.installed.sandbox, states, can_build=False)
    return replace(checked, needs_build=True)


def _generate_types(side: Side) -> None:
    installed, settings = side.installed, side.context.settings[TypecheckSettings]
    if installed.failure and not installed.failure.is_type_error:
        raise installed.failure
    if settings.prepare is not None:
        limit = side.context.settings[InstallSettings].timeout_s
        step = StepSettings(env=settings.env, timeout_s=limit)
        script = Script("", None, settings.prepare)
        if failure := run_scripts(installed.sandbox, [script], "prepare", step):
            raise failure
