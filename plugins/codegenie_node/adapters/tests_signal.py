"""`tests`: the tests are no worse than the base's."""

from contextlib import suppress

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie_node.blame import blame, not_ready, turned_off
from codegenie_node.scripts import scripts_for
from codegenie_node.settings import TestsSettings
from codegenie_node.toolchain import StepFailed
from codegenie_node.tree import Tree, trees

_REMEDY = (
    "Make the tests pass offline at the base. Give them a variable with --set tests.env.NAME=VALUE, "
    "another command with --set tests.command=..., or turn them off with --set tests.enabled=false."
)


@register_signal_kind("tests", order=70, needs=["install", "build"], proof=True)
def tests(context: GateContext) -> TrustSignal:
    settings = context.settings[TestsSettings]
    if not settings.enabled:
        return turned_off("tests")
    sides = context.shared(trees)
    if not scripts_for(context.head, "test", settings.command):
        if not scripts_for(context.base, "test"):
            return TrustSignal.not_applicable("there is no test script")
        return TrustSignal.degraded("script_removed", "the patch removes the test script")

    def run(tree: Tree) -> None:
        tree.install()
        with suppress(StepFailed):
            tree.build()
        tree.run_scripts(scripts_for(tree.snapshot, "test", settings.command), settings, "tests")

    try:
        sides.head.install()
    except StepFailed as failure:
        return not_ready(failure)
    try:
        run(sides.head)
    except StepFailed as failure:
        return blame(failure, lambda: run(sides.base), _REMEDY)
    return TrustSignal(True, summary="the test script succeeded")
