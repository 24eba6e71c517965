"""`tests`: the tests are no worse than the base's."""

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.scripts import scripts_for
from codegenie_node.runtime.blame import not_ready, turned_off
from codegenie_node.runtime.side import Sides
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun.judge import judge_tests
from codegenie_node.testrun.verdict import NO_TESTS_REMEDY, REMEDY


@register_signal_kind(
    "tests", order=70, needs=["install", "build"], proof=True, assures="high", title="the tests"
)
def tests(context: GateContext) -> TrustSignal:
    settings = context.settings[TestsSettings]
    if not settings.enabled:
        return turned_off("tests")
    if not scripts_for(context.head, "test", settings.command):
        if not scripts_for(context.base, "test"):
            return TrustSignal.not_applicable("there is no test script")
        summary = "the patch removes the test script"
        return TrustSignal.degraded("script_removed", summary, NO_TESTS_REMEDY)
    try:
        context.shared(Sides).head.installed.require()
    except StepFailed as failure:
        return not_ready(failure)
    try:
        return judge_tests(context)
    except StepFailed as failure:
        summary = f"the tests could not be compared with the base's, because {failure.summary}"
        return TrustSignal.degraded(failure.reason, summary, f"{REMEDY}\n{failure.output}".strip())
