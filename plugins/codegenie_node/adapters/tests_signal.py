"""`tests`: the tests are no worse than the base's."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie.ext import one_line
from codegenie_node.impact.touched import may_move_packages
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.scripts import scripts_for
from codegenie_node.runtime.blame import not_checked, not_ready, turned_off
from codegenie_node.runtime.services.remarks import NO_SERVICE, with_services
from codegenie_node.runtime.side import Sides
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun import left_out, narrow
from codegenie_node.testrun.guesses import unless_a_guess_hides_a_failure
from codegenie_node.testrun.judge import judge_tests
from codegenie_node.testrun.selection import Selection
from codegenie_node.testrun.unreached import with_unreached
from codegenie_node.testrun.verdict import NO_TESTS_REMEDY, REMEDY

_UNFIT_BASE = ("base_fails_too", "no_tests", "suite_not_run")


@register_signal_kind(
    "tests", order=70, needs=["install", "build"], proof=True, assures="high", title="the tests"
)
def tests(context: GateContext) -> TrustSignal:
    settings = context.settings[TestsSettings]
    if not settings.enabled:
        return turned_off("tests")
    selection = context.shared(Selection)
    scripts = selection.of(context.head)
    known = {found.script.name for found in (*selection.at_base, *scripts)}
    if None not in known and (absent := [n for n in settings.scripts or () if n not in known]):
        summary = f"tests.scripts names {one_line(absent[0], 60)}, and there is no such script"
        return TrustSignal.degraded("no_tests", summary, "Mend that setting.")
    if not scripts:
        if not selection.at_base:
            return TrustSignal.not_applicable("there is no test script")
        summary = "the patch removes the test script"
        return TrustSignal.degraded("script_removed", summary, NO_TESTS_REMEDY)
    try:
        context.shared(Sides).head.installed.require()
    except StepFailed as failure:
        return not_ready(failure)
    if context.faults.keys() == {"tests"} and (narrowed := _only_failed_files(context)):
        return narrowed
    if "upgrade" in context.kinds and may_move_packages(context):
        from codegenie_node.impact.answers.watch import watch_the_tests  # for `upgrade`

        context.shared(watch_the_tests)
    try:
        apart = left_out.run_apart(context, scripts)
        signal = left_out.with_left_out(_judge(context, apart), apart)
        signal = with_unreached(signal, context)
    except StepFailed as failure:
        signal = _not_compared(failure)
    return with_services(signal, context)


def _only_failed_files(context: GateContext) -> TrustSignal | None:
    """For a narrow run. None if the earlier failures are not those of some files."""
    if not (earlier := narrow.failed_tests(context, context.faults["tests"])):
        return None
    with suppress(StepFailed):  # the whole run tells why
        if signal := narrow.judge_again(context, earlier):
            return signal
    scratch = Path(tempfile.mkdtemp(dir=context.scratch, prefix=""))
    return tests(replace(context, scratch=scratch, faults={"tests": TrustSignal(False)}))


def _not_compared(failure: StepFailed) -> TrustSignal:
    if failure.reason == NO_SERVICE:
        return not_checked(failure, "")
    summary = f"the tests could not be compared with the base's, because {failure.summary}"
    return TrustSignal.degraded(failure.reason, summary, f"{REMEDY}\n{failure.output}".strip())


def _judge(context: GateContext, apart: left_out.Apart) -> TrustSignal:
    selection = context.shared(Selection)
    if apart.broken:
        return left_out.failed(apart.broken)
    runs = bool(selection.to_run(context.head))
    signal = judge_tests(context) if runs else left_out.without_scripts(apart)
    signal = unless_a_guess_hides_a_failure(signal, context)
    if signal.status in ("passed", "skipped") and (lost := selection.emptied(context.head)):
        summary = f"the patch removes or empties {lost}"
        return TrustSignal.degraded("script_removed", summary, NO_TESTS_REMEDY)
    if selection.evident and runs:
        signal = replace(signal, summary=f"{signal.summary} (in {selection.evident})")
    if signal.details.get("degraded_reason") in _UNFIT_BASE and _nobody_asked(context):
        rest = left_out.without_scripts(apart)
        rest = rest if rest.passed else TrustSignal.skipped(signal.summary)
        return replace(rest, summary=signal.summary, remedy=signal.remedy)
    return signal


def _nobody_asked(context: GateContext) -> bool:
    """Scripts that only stand in for `test` don't keep the other signals from a verdict."""
    inferred = any(found.setting == "tests.scripts" for found in context.settings.inferred)
    stand_in = inferred and not scripts_for(context.base, "test")
    return stand_in or context.shared(Selection).evident is not None
