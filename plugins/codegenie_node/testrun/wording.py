"""What the tests signal says of a run in which nothing is the patch's fault."""

from collections.abc import Sequence

from codegenie import Finding, Snapshot, TrustSignal
from codegenie.ext import one_line, plural
from codegenie_node.testrun.causes import advice
from codegenie_node.testrun.reach import reach_of
from codegenie_node.testrun.results import Case
from codegenie_node.testrun.run import SuiteRun

MAX_FINDINGS = 100
REMEDY = (
    "`codegenie init` finds the variables and services that the tests need. Or give them "
    "another command with --set tests.command=..., or turn them off with --set tests.enabled=false."
)


def remedy_for(error: str, *shown: str) -> str:
    """Led by what `error` says that the tests lack."""
    return "\n".join([f"{advice(error)} {REMEDY}".strip(), *shown])


def passed(snapshot: Snapshot, run: SuiteRun, old: Sequence[Case] = ()) -> TrustSignal:
    """Degraded instead, if too little of the suite ran."""
    reach, details = reach_of(run.cases, old, snapshot), counts(snapshot, run, old)
    if reach.is_too_small:
        summary = f"{reach.gap}, at the base too: {reach.first_cause}"
        errors = "\n".join(case.error for case in reach.causes[:MAX_FINDINGS])
        remedy = remedy_for(errors, reach.causes[0].error)
        return TrustSignal.degraded("suite_not_run", summary, remedy, **details)
    confidence, caveat = reach.limit
    parts = [f"{plural(len(run.passed), 'test')} passed"] if run.passed else []
    if unread := run.unread:
        what = str(unread[0].script) if len(unread) == 1 else f"{len(unread)} test scripts"
        parts.append(f"{what} succeeded")
        if not caveat:
            confidence, caveat = "medium", f"only the exit code of {what} is known"
    if reach.not_run:
        parts.append(f"{reach.gap}, as at the base")
    stopped, unloaded = set(reach.causes if reach.not_run else ()), set(reach.unloaded)
    if failed := [case for case in old if case not in stopped and case.file not in unloaded]:
        names = ", ".join(case.name for case in failed[:3]) + (", …" if len(failed) > 3 else "")
        parts.append(f"{len(failed)} failed, as at the base ({names})")
    if reach.skipped and confidence != "high":
        parts.append(f"{reach.skipped} skipped")
    for step in run.failed_guesses:
        parts.append(f"{one_line(str(step.script), 80)} failed, as at the base")
        if not caveat:
            confidence, caveat = "medium", "a step that sets the tests up fails at the base too"
    retried = [
        Finding("flaky-test", f"{case.name} passed only on a retry", case.file or None, case.line)
        for case in run.passed
        if case.retried
    ]
    findings, summary = retried[:MAX_FINDINGS], "; ".join(parts)
    return TrustSignal(True, details, confidence, findings=findings, summary=summary, caveat=caveat)


def counts(snapshot: Snapshot, run: SuiteRun, old: Sequence[Case] = ()) -> dict[str, object]:
    details: dict[str, object] = {"commands": [step.script.command for step in run.steps]}
    if run.runners:
        reach = reach_of(run.cases, old, snapshot)
        details |= {
            "runners": run.runners,
            "tests_passed": len(run.passed),
            "tests_failed": len(run.failed),
            "tests_skipped": len(run.cases) - len(run.passed) - len(run.failed),
            "tests_not_run": reach.not_run,
            "share_run": round((reach.passed + reach.failed) / max(1, reach.total), 3),
            "files_loaded": reach.files - len(reach.unloaded),
            "files_not_loaded": len(reach.unloaded),
            "not_loaded": reach.unloaded[:MAX_FINDINGS],
            "old_failures": [{"path": c.file, "name": c.name} for c in old[:MAX_FINDINGS]],
        }
    return details
