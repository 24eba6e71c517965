"""When the head's build may run beside the type check."""

from contextlib import suppress

from codegenie.ext import spare_cores
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.side import Sides
from codegenie_node.runtime.steps import build_scripts
from codegenie_node.settings import BuildSettings, InstallSettings, TypecheckSettings
from codegenie_node.typecheck.comparison import TypeComparison
from codegenie_node.typecheck.generators import generators_of


def build_meanwhile(types: TypeComparison) -> None:
    """Start it, if there is a core to spare and it would be the same build as one that waits."""
    context, head = types.context, types.context.head
    settings = context.settings[TypecheckSettings]
    if not spare_cores() or not build_scripts(context, head):
        return
    # What reaches a host may leave a trace there, so it is never done on a guess.
    if context.settings[InstallSettings].hosts or context.settings[BuildSettings].hosts:
        return
    # The build finds what these write.
    if settings.prepare is not None or any(generators_of(head)):
        return
    side = context.shared(Sides).head
    with suppress(StepFailed):  # the type check reports it
        # A second sandbox repeats the install scripts, and a compiler keeps two cores busy.
        if side.installed.require().sandbox.writes.have_begun and spare_cores() < 2:
            return
        if types.scope.choose(head, head.text_or_none, settings.projects):
            side.build_ahead()
