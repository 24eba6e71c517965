"""The tests of a narrow run: only the files that failed before, held against those failures."""

import posixpath
from collections.abc import Sequence

from codegenie import Finding, GateContext, TrustSignal
from codegenie.ext import plural
from codegenie_node.runtime.recall import known_of_the_base, recalled
from codegenie_node.runtime.side import Sides
from codegenie_node.testrun.results import Case, without_what_varies
from codegenie_node.testrun.run import SuiteRun, run_suite
from codegenie_node.testrun.verdict import failure_finding
from codegenie_node.testrun.wording import MAX_FINDINGS


def failed_tests(context: GateContext, earlier: TrustSignal) -> list[Finding]:
    """This project's. Empty unless failed tests in known files are all that was wrong."""
    findings = [finding for finding in earlier.findings if finding.rule != "flaky-test"]
    if not all(finding.rule == "test-failed" and finding.path for finding in findings):
        return []
    outside = ("../", *context.nested)
    return [f for f in findings if not _own_path(context, f).startswith(outside)]


def judge_again(context: GateContext, earlier: Sequence[Finding]) -> TrustSignal | None:
    """None if only the whole suite can tell. Raises StepFailed.

    The earlier run has shown that these failures are new and not flaky, so no second run is needed.
    But a test may only miss the files left out, so it must have been seen to pass without them.
    """
    known = {(_own_path(context, f), without_what_varies(f.message)) for f in earlier}
    files = sorted({path for path, _ in known})
    sides, slot = context.shared(Sides), ("pass alone", *sorted(known))

    def all_pass(run: SuiteRun) -> bool:
        return run.complete and all(_passes(_own_path(context, f), f, run.cases) for f in earlier)

    def pass_at_the_base() -> bool:
        return all_pass(run_suite(sides.base, keep_going=True, only=files))

    run = run_suite(sides.head, keep_going=True, only=files)
    details = {"commands": [step.script.command for step in run.steps], "files": files}
    failures = map(failure_finding, run.failed)
    if again := [f for f in failures if (f.path, without_what_varies(f.message)) in known]:
        if not recalled(context, slot, pass_at_the_base):
            return None
        summary = plural(len(again), "new test failure")
        return TrustSignal(False, details, findings=again[:MAX_FINDINGS], summary=summary)
    if all_pass(run):
        context.shared(known_of_the_base)[slot] = True
        return TrustSignal(True, details, summary=f"{plural(len(earlier), 'test')} passed now")
    return None


def _passes(path: str, earlier: Finding, cases: Sequence[Case]) -> bool:
    """A file or a hook that has failed leaves no result of its own once it works."""
    in_file = [case for case in cases if case.file == path]
    title = earlier.message.partition("\n")[0]
    same = [case for case in in_file if f"{case.name} failed" == title]
    statuses = {case.status for case in same or in_file}
    return "passed" in statuses and "failed" not in statuses


def _own_path(context: GateContext, finding: Finding) -> str:
    return posixpath.relpath(f"/{finding.path}", f"/{context.head.repository_path('')}")
