"""`build`: the build is no worse than the base's."""

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.blame import blame, not_ready, turned_off
from codegenie_node.runtime.side import Sides
from codegenie_node.runtime.steps import build_scripts
from codegenie_node.settings import BuildSettings

_REMEDY = (
    "Make the build work offline at the base. Give it a variable with --set build.env.NAME=VALUE, "
    "another command with --set build.command=..., or turn it off with --set build.enabled=false."
)


@register_signal_kind(
    "build", order=60, needs=["install"], proof=True, assures="low", title="the build"
)
def build(context: GateContext) -> TrustSignal:
    if not context.settings[BuildSettings].enabled:
        return turned_off("build")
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
    if built.failure:
        return blame(built.failure, lambda: sides.base.built.require(), _REMEDY)
    what = str(scripts[0]) if len(scripts) == 1 else f"{len(scripts)} build scripts"
    commands = [script.command for script in scripts]
    return TrustSignal(True, {"commands": commands}, summary=f"{what} succeeded")
