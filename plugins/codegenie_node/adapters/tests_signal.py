"""`tests`: the tests are no worse than the base's."""

from dataclasses import replace

from codegenie import Finding, GateContext, TrustSignal, register_signal_kind
from codegenie.ext import plural
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.scripts import scripts_for
from codegenie_node.runtime.blame import not_ready, turned_off
from codegenie_node.runtime.tree import Tree, Trees, trees
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun.run import SuiteRun, prepare, run_suite
from codegenie_node.testrun.runners import (
    may_hide_tests,
    rewritten_machinery,
    runner_changed,
    tampering,
)
from codegenie_node.testrun.verdict import MAX_FINDINGS, NO_TESTS_REMEDY, REMEDY, Comparison, passed

_FLAKY_REMEDY = "Find out whether the patch makes the test unreliable. If not, run the gate again."


@register_signal_kind("tests", order=70, needs=["install", "build"], proof=True)
def tests(context: GateContext) -> TrustSignal:
    settings = context.settings[TestsSettings]
    if not settings.enabled:
        return turned_off("tests")
    if not scripts_for(context.head, "test", settings.command):
        if not scripts_for(context.base, "test"):
            return TrustSignal.not_applicable("there is no test script")
        summary = "the patch removes the test script"
        return TrustSignal.degraded("script_removed", summary, NO_TESTS_REMEDY)
    sides = context.shared(trees)
    try:
        prepare(sides.head)
    except StepFailed as failure:
        return not_ready(failure)
    try:
        return _judge(context, sides)
    except StepFailed as failure:
        summary = f"the tests could not be compared with the base's, because {failure.summary}"
        return TrustSignal.degraded(failure.reason, summary, f"{REMEDY}\n{failure.output}".strip())


def _judge(context: GateContext, sides: Trees) -> TrustSignal:
    early = rewritten_machinery(sides.head, after_tests=False)
    if early and (findings := tampering(early, sides.head, sides.base)):
        return _tampered(findings)
    head = run_suite(sides.head)
    late = [path for path in rewritten_machinery(sides.head, after_tests=True) if path not in early]
    good = head.green and bool(head.passed or head.unread) and not late
    if good and not may_hide_tests(context, head):
        return passed(head)
    stopped = any(step.stopped_at_failure for step in head.steps)
    # A script that succeeds in spite of failed tests may depend on the runner's exit code.
    keep_going = stopped or not head.failed
    try:
        base = run_suite(sides.base, keep_going=keep_going)
    except StepFailed as failure:
        if good and failure.patch_may_be_at_fault:
            return passed(head)  # a base that can't be installed runs no test that could be lost
        raise
    if late and (findings := tampering(late, sides.head, sides.base)):
        return _tampered(findings)
    first = Comparison(context, base, head)
    if good and not head.runners and base.runners and _only_upgraded(first):
        summary = "the results of this version of the test runner can't be read"
        return TrustSignal.degraded("results_unreadable", summary, NO_TESTS_REMEDY)
    if head.green or not (first.faults or stopped):
        return first.judge()
    if any(step.done.timed_out for step in head.steps) and not stopped:
        return first.judge()
    return _confirm(first, sides, keep_going=keep_going)


def _confirm(first: Comparison, sides: Trees, *, keep_going: bool) -> TrustSignal:
    """Run the head again, to tell flaky tests from broken ones and to reach later steps."""
    second = replace(first, head=_run_afresh(sides.head, keep_going))
    flaky = {key: found for key, found in first.faults.items() if key not in second.faults}
    # What passed a moment ago is flaky too. What the first run never reached is not.
    passed_before = {(case.file, case.titles) for case in first.head.passed}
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
    base_again = _run_afresh(sides.base, keep_going)
    known = not any(replace(run, base=base_again).faults.keys() & flaky for run in (first, second))
    if known and signal.passed:
        summary = f"{signal.summary}; {len(named)} flaky, as at the base"
        return replace(signal, findings=named, summary=summary)
    summary = f"{plural(max(len(named), 1), 'flaky test')} that never failed at the base"
    return replace(TrustSignal.degraded("flaky", summary, _FLAKY_REMEDY), findings=named)


def _run_afresh(tree: Tree, keep_going: bool) -> SuiteRun:
    # A new tree, or a broken test could pass on what its first run left behind.
    fresh = Tree(tree.context, tree.snapshot, f"{tree.side}-again", tree.tools)
    return run_suite(fresh, keep_going=keep_going)


def _only_upgraded(comparison: Comparison) -> bool:
    before, after = ([s.script for s in run.steps] for run in (comparison.base, comparison.head))
    return before == after and runner_changed(comparison.context)


def _tampered(findings: list[Finding]) -> TrustSignal:
    summary = f"the patch's scripts rewrite {plural(len(findings), 'file')} of the test runner"
    return TrustSignal(False, findings=findings[:MAX_FINDINGS], summary=summary)
