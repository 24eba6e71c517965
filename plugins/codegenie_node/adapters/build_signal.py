"""`build`: the build is no worse than the base's."""

from dataclasses import replace
from typing import NamedTuple

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.blame import blame, not_ready, turned_off
from codegenie_node.runtime.hosts import with_refused_hosts
from codegenie_node.runtime.kept_base import keep_if_base
from codegenie_node.runtime.recall import has_the_bases_files, recalled, would_recur
from codegenie_node.runtime.side import Sides
from codegenie_node.runtime.steps import build_scripts
from codegenie_node.settings import BuildSettings
from codegenie_node.testrun.after_compiler import unreached_steps
from codegenie_node.typecheck.failed_build import Errors, compare_errors, errors_of

_REMEDY = (
    "Make the build work at the base; `codegenie init` finds what it needs. Give it a variable "
    "with --set build.env.NAME=VALUE, another command with --set build.command=..., "
    "or turn it off with --set build.enabled=false."
)


@register_signal_kind(
    "build", order=60, needs=["install"], proof=True, assures="low", title="the build"
)
def build(context: GateContext) -> TrustSignal:
    if not context.settings[BuildSettings].enabled:
        return turned_off("build")
    signal = with_refused_hosts(_judge(context), context, "build")
    keep_if_base(context)
    return signal


def _judge(context: GateContext) -> TrustSignal:
    scripts = build_scripts(context, context.head)
    if not scripts and not build_scripts(context, context.base):
        return TrustSignal.not_applicable("there is no build script")
    if not scripts:
        remedy = "If that is meant, pass --set build.enabled=false."
        return TrustSignal.degraded("script_removed", "the patch removes the build script", remedy)
    sides = context.shared(Sides)
    try:
        built = sides.head.built
    except StepFailed as failure:
        return not_ready(failure)
    if has_the_bases_files(context, context.head):
        _at_the_base(context)  # it costs nothing now, and later runs may need it
    if built.failure:
        signal = blame(built.failure, lambda: _at_the_base(context).require(), _REMEDY)
        if signal.details.get("degraded_reason") != "base_fails_too":
            return signal
        compared = _compared(context, errors_of(built))
        if isinstance(compared, str):
            return replace(signal, summary=f"{signal.summary}; {compared}".removesuffix("; "))
        return compared
    what = str(scripts[0]) if len(scripts) == 1 else f"{len(scripts)} build scripts"
    commands = [script.command for script in scripts]
    return TrustSignal(True, {"commands": commands}, summary=f"{what} succeeded")


class _Outcome(NamedTuple):
    failure: StepFailed | None
    errors: Errors | None

    def require(self) -> None:
        if self.failure:
            raise self.failure


def _at_the_base(context: GateContext) -> _Outcome:
    """Raises StepFailed if the base can't be installed."""

    def build_it() -> _Outcome:
        sides = context.shared(Sides)
        # `fix` judges the base against itself, for which one build will do.
        built = (sides.head if has_the_bases_files(context, context.head) else sides.base).built
        return _Outcome(built.failure, errors_of(built))

    return recalled(context, "build", build_it, lambda found: would_recur(context, found.failure))


def _compared(context: GateContext, after: Errors | None) -> TrustSignal | str:
    """The signal for two builds that fail, or what is known of why they can't be compared."""
    try:
        before = _at_the_base(context).errors
    except StepFailed:
        return ""
    if not before or not after or (script := after.failure.script) != before.failure.script:
        return ""
    unreached = unreached_steps(context, script)
    return "" if unreached is None else compare_errors(context, before, after, unreached)
