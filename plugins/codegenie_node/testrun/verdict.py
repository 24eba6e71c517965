"""The signal that a run at the head earns, alone or against one at the base."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from codegenie import Finding, GateContext, TrustSignal
from codegenie.ext import plural
from codegenie_node.testrun import compare
from codegenie_node.testrun.results import Case, last_words
from codegenie_node.testrun.run import ScriptRun, SuiteRun

Key = tuple[Literal["failed", "script", "lost"], compare.Identity]

MAX_FINDINGS = 100
REMEDY = (
    "Make the tests pass offline at the base. Give them a variable with "
    "--set tests.env.NAME=VALUE, another command with --set tests.command=..., "
    "or turn them off with --set tests.enabled=false."
)
NO_TESTS_REMEDY = (
    "Name the command that runs them with --set tests.command=..., "
    "or turn the check off with --set tests.enabled=false."
)


@dataclass(frozen=True)
class SuiteComparison:
    context: GateContext
    base: SuiteRun
    head: SuiteRun

    @cached_property
    def files(self) -> compare.FileMoves:
        return compare.FileMoves(
            self.context.changes, {*self.context.base.paths, *self.context.head.paths}
        )

    @cached_property
    def before(self) -> list[Case]:
        return self.files.at_head(self.base.cases, self.head.cases)

    @cached_property
    def failures(self) -> compare.Failures:
        return compare.sort_failures(self.before, self.head.cases, self.files)

    @cached_property
    def blamed(self) -> list[Case]:
        """The new failures, less those in old tests that the base never got as far as."""
        broken = {case.file for case in self.before if case.suite and case.status == "failed"}
        seen = {compare.identity(case) for case in self.before if case.status != "skipped"}
        return [
            case
            for case in self.failures.new
            if compare.identity(case) in seen
            or self.files.touched(case.file)
            or not (self.base.troubled or case.file in broken)
        ]

    @cached_property
    def lost(self) -> list[Case]:
        if self.head.stopped_at_failure:
            return []
        died = self.base.complete and not self.head.complete
        lost = compare.lost_tests(
            self.before, self.head.cases, self.files, self._still_written, died=died
        )
        # With another runner there is no telling whether a test that the patch adapted has run.
        return [case for case in lost if not (self.head.unread and self.files.touched(case.file))]

    @property
    def broken(self) -> list[ScriptRun]:
        """Scripts that go wrong at the head alone."""
        old = self.base.troubled
        return [step for folder, step in self.head.troubled.items() if folder not in old]

    @cached_property
    def faults(self) -> dict[Key, list[Finding]]:
        """All that is the patch's fault, under keys that hold from one run to the next."""
        found: dict[Key, list[Finding]] = {}
        for case in self.blamed:
            found.setdefault(("failed", compare.identity(case)), []).append(_failure(case))
        for step in self.broken:
            message = f"{step.script} {step.trouble}\n{last_words(step.done.output)}".strip()
            found["script", (step.script.folder, ())] = [Finding("tests-failed", message)]
        unloaded = {case.file for case in self.blamed if case.suite}
        for case in self.lost:
            if case.file not in unloaded:
                message = f"{case.name} passed at the base, and did not run"
                finding = Finding("test-not-run", message, case.file or None)
                found.setdefault(("lost", compare.identity(case)), []).append(finding)
        return found

    def judge(self, flaky: Collection[Key] = (), notes: Sequence[Finding] = ()) -> TrustSignal:
        """The faults under the keys `flaky` don't count. A failed signal carries the `notes`."""
        findings = [f for key, found in self.faults.items() if key not in flaky for f in found]
        return self._failed(findings, notes) if findings else self._without_faults()

    def _failed(self, findings: Sequence[Finding], notes: Sequence[Finding]) -> TrustSignal:
        rules = [finding.rule for finding in findings]
        parts = []
        if count := rules.count("test-failed"):
            parts.append(plural(count, "new test failure"))
        if "tests-failed" in rules:
            step = self.broken[0]
            parts.append(f"{step.script} {step.trouble}, unlike the base's")
        if count := rules.count("test-not-run"):
            parts.append(f"{plural(count, 'test')} that passed at the base did not run")
        shown = [*findings[:MAX_FINDINGS], *notes]
        details = counts(self.head, self.failures.old)
        return TrustSignal(False, details, findings=shown, summary="; ".join(parts))

    def _without_faults(self) -> TrustSignal:
        """Nothing is shown to be the patch's fault, which is not yet a pass."""
        head, details = self.head, counts(self.head, self.failures.old)
        for step in head.troubled.values():
            summary = f"{step.script} {step.trouble}, and the base fails too"
            remedy = f"{REMEDY}\n{last_words(step.done.output)}"
            return TrustSignal.degraded("base_fails_too", summary, remedy, **details)
        if unjudged := self.failures.new:
            summary = f"{plural(len(unjudged), 'test')} failed that the base could not run"
            remedy = "\n".join([REMEDY, *(_failure(case).message for case in unjudged[:3])])
            return TrustSignal.degraded("base_fails_too", summary, remedy, **details)
        if head.failed and not head.passed:
            summary = "no test passes, and the base fails too"
            remedy = f"{REMEDY}\n{_failure(head.failed[0]).message}"
            return TrustSignal.degraded("base_fails_too", summary, remedy, **details)
        if not head.passed and not head.unread:
            if self.base.passed or self.base.failed or self.base.unread:
                summary = "no test ran, though some do at the base"
                findings = [Finding("no-tests", summary)]
                return TrustSignal(False, counts(head), findings=findings, summary=summary)
            return TrustSignal.degraded("no_tests", "no test ran", NO_TESTS_REMEDY, **details)
        now = {step.script.folder: step for step in head.steps}
        for step in self.base.unread:
            after = now.get(step.script.folder)
            kept = f"{step.script.folder}/package.json".lstrip("/") in self.context.head
            if kept and (after.idle if after else "" not in now):
                summary = f"the patch removes or empties {step.script}"
                return TrustSignal.degraded("script_removed", summary, NO_TESTS_REMEDY, **details)
        return passed(head, self.failures.old)

    def _still_written(self, case: Case) -> bool:
        head = self.context.head
        return bool(case.titles) and case.file in head and case.titles[-1] in head.text(case.file)


def passed(run: SuiteRun, old: Sequence[Case] = ()) -> TrustSignal:
    parts = [f"{plural(len(run.passed), 'test')} passed"] if run.passed else []
    if unread := run.unread:
        what = str(unread[0].script) if len(unread) == 1 else f"{len(unread)} test scripts"
        parts.append(f"{what} succeeded")
    if old:
        names = ", ".join(case.name for case in old[:3]) + (", …" if len(old) > 3 else "")
        parts.append(f"{len(old)} failed, as at the base ({names})")
    retried = [
        Finding("flaky-test", f"{case.name} passed only on a retry", case.file or None, case.line)
        for case in run.passed
        if case.retried
    ]
    return TrustSignal(
        True, counts(run, old), findings=retried[:MAX_FINDINGS], summary="; ".join(parts)
    )


def counts(run: SuiteRun, old: Sequence[Case] = ()) -> dict[str, object]:
    details: dict[str, object] = {"commands": [step.script.command for step in run.steps]}
    if run.runners:
        details |= {
            "runners": run.runners,
            "tests_passed": len(run.passed),
            "tests_failed": len(run.failed),
            "tests_skipped": len(run.cases) - len(run.passed) - len(run.failed),
            "old_failures": [{"path": c.file, "name": c.name} for c in old[:MAX_FINDINGS]],
        }
    return details


def _failure(case: Case) -> Finding:
    message = f"{case.name} failed\n{case.error}".strip()
    return Finding("test-failed", message, case.file or None, case.line)
