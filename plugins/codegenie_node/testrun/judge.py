"""Which runs of the tests a verdict takes: the head's, then the base's, then each again."""

from contextlib import suppress
from dataclasses import replace

from codegenie import Finding, GateContext, TrustSignal
from codegenie.ext import plural
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.hosts import with_refused_hosts
from codegenie_node.runtime.recall import has_the_bases_files
from codegenie_node.runtime.side import Sides
from codegenie_node.testrun import machinery
from codegenie_node.testrun.causes import finds_no_tests
from codegenie_node.testrun.compare import identity
from codegenie_node.testrun.passed import load_passed, store_passed
from codegenie_node.testrun.run import SuiteRun
from codegenie_node.testrun.shared import SuiteRuns, run_afresh
from codegenie_node.testrun.verdict import NO_TESTS_REMEDY, SuiteComparison
from codegenie_node.testrun.wording import MAX_FINDINGS, passed

_FLAKY_REMEDY = "Find out whether the patch makes the test unreliable. If not, run the gate again."


def judge_tests(context: GateContext) -> TrustSignal:
    """Raises StepFailed if a side that it needs can't be installed."""
    signal = _judge(context)
    if signal.passed:
        store_passed(context, context.shared(SuiteRuns).head)
    return with_refused_hosts(signal, context, "tests")


def _judge(context: GateContext) -> TrustSignal:
    sides, runs = context.shared(Sides), context.shared(SuiteRuns)
    early = runs.rewritten_before
    if early and (findings := machinery.tampering(early, sides)):
        return _tampered(findings)
    head = runs.head
    rewritten = machinery.rewritten_machinery(sides.head.built.sandbox, after_tests=True)
    late = [path for path in rewritten if path not in early]
    ran = head.passed or any(not finds_no_tests(step.done.output) for step in head.unread)
    good = head.green and bool(ran) and not late and not head.failed_guesses
    if good and not machinery.may_hide_tests(context, head):
        return passed(context.head, head)
    if good and head.runners and (signal := _against_a_passed_head(context, head)):
        return signal
    # `fix` judges the base against itself, for which one run will do.
    same = has_the_bases_files(context, context.head) and not (late or head.stopped_at_failure)
    try:
        base = head if same else runs.base_here if late else runs.base
    except StepFailed as failure:
        if good and failure.patch_may_be_at_fault:
            return passed(
                context.head, head
            )  # a base that can't be installed runs no test that could be lost
        raise
    if late and (findings := machinery.tampering(late, sides)):
        return _tampered(findings)
    first = SuiteComparison(context, base, head)
    if good and not head.runners and base.runners and _only_upgraded(first):
        summary = "the results of this version of the test runner can't be read"
        return TrustSignal.degraded("results_unreadable", summary, NO_TESTS_REMEDY)
    if head.green or not (first.faults or head.stopped_at_failure):
        return first.judge()
    if any(step.done.timed_out for step in head.steps) and not head.stopped_at_failure:
        return first.judge()
    return _confirm(first, sides, runs)


def _against_a_passed_head(context: GateContext, head: SuiteRun) -> TrustSignal | None:
    """A pass, if the base has passed as a head, and all its tests still run."""
    with suppress(StepFailed):
        if base := load_passed(context):
            signal = SuiteComparison(context, base, head).judge()
            return signal if signal.passed else None
    return None


def _confirm(first: SuiteComparison, sides: Sides, runs: SuiteRuns) -> TrustSignal:
    """Run the head again, to tell flaky tests from broken ones and to reach later steps."""
    second = replace(first, head=runs.head_again())
    flaky = {key: found for key, found in first.faults.items() if key not in second.faults}
    # What passed a moment ago is flaky too. What the first run never reached is not.
    passed_before = set(map(identity, first.head.passed))
    for key, found in second.faults.items():
        if key not in first.faults and key[0] == "failed" and key[1] in passed_before:
            flaky[key] = found
    named = [
        replace(finding, rule="flaky-test", message=f"in one of two runs, {finding.message}")
        for key, found in flaky.items()
        for finding in found
        if key[0] != "lost"
    ][:MAX_FINDINGS]
    signal = second.judge(flaky, named)
    if signal.status == "failed" or not flaky:
        return signal
    base_again = run_afresh(sides.base, "again", keep_going=runs.keep_going)
    known = not any(replace(run, base=base_again).faults.keys() & flaky for run in (first, second))
    if known and signal.passed:
        summary = f"{signal.summary}; {len(named)} flaky, as at the base"
        return replace(signal, findings=named, summary=summary)
    summary = f"{plural(max(len(named), 1), 'flaky test')} that never failed at the base"
    return replace(TrustSignal.degraded("flaky", summary, _FLAKY_REMEDY), findings=named)


def _only_upgraded(comparison: SuiteComparison) -> bool:
    before, after = ([s.script for s in run.steps] for run in (comparison.base, comparison.head))
    return before == after and machinery.runner_changed(comparison.context)


def _tampered(findings: list[Finding]) -> TrustSignal:
    summary = f"the patch's scripts rewrite {plural(len(findings), 'file')} of the test runner"
    return TrustSignal(False, findings=findings[:MAX_FINDINGS], summary=summary)
