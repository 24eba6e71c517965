"""The signal that a run at the head earns, alone or against one at the base."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from codegenie import Finding, GateContext, TrustSignal
from codegenie.ext import plural
from codegenie_node.project.paths import JAVASCRIPT, TYPESCRIPT, is_test_path
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun import compare
from codegenie_node.testrun.causes import advice, finds_no_tests, first_error, lacks_something
from codegenie_node.testrun.results import Case, last_words, thrown_in
from codegenie_node.testrun.run import ScriptRun, SuiteRun
from codegenie_node.testrun.wording import MAX_FINDINGS, counts, passed, remedy_for
from codegenie_node.testrun.wording import REMEDY as REMEDY

Key = tuple[Literal["failed", "script", "lost"], compare.Identity]

_END_TO_END = re.compile(r"(?<![a-z])(e2e|cypress|playwright)(?![a-z])")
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
        old = {step.script for step in self.base.failed_guesses}
        return [
            *(step for step in self.head.failed_guesses if step.script not in old),
            *(step for step in self.head.steps if step.trouble and self._base_gets_past(step)),
        ]

    def _base_gets_past(self, step: ScriptRun) -> bool:
        mine = self._setup_place(step)
        bases = min(map(self._setup_place, self.base.steps), default=mine + 1)
        if mine != bases:
            return mine < bases
        same = [old for old in self.base.steps if old.script[:2] == step.script[:2]]
        near = [old for old in self.base.steps if old.script.folder == step.script.folder]
        return not any(old.trouble for old in same or near)

    def _setup_place(self, step: ScriptRun) -> int:
        """Its place among the set-up commands. A test script comes after them all."""
        setup = self.context.settings[TestsSettings].setup
        is_setup = step.script.name is None and step.script.command in setup
        return setup.index(step.script.command) if is_setup else len(setup)

    @cached_property
    def faults(self) -> dict[Key, list[Finding]]:
        """All that is the patch's fault, under keys that hold from one run to the next."""
        found: dict[Key, list[Finding]] = {}
        for case in self.blamed:
            found.setdefault(("failed", compare.identity(case)), []).append(failure_finding(case))
        for step in self.broken:
            message = f"{step.script} {step.trouble}\n{last_words(step.done.output)}".strip()
            message = _with_thrower(message, thrown_in(step.done.output[-50_000:]))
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
        details = counts(self.context.head, self.head, self.failures.old)
        remedy = advice("\n".join(c.error for c in self.blamed if lacks_something(c.error)))
        return TrustSignal(False, details, findings=shown, summary="; ".join(parts), remedy=remedy)

    def _without_faults(self) -> TrustSignal:
        """Nothing is shown to be the patch's fault, which is not yet a pass."""
        head, details = self.head, counts(self.context.head, self.head, self.failures.old)
        if self._has_no_tests():
            return TrustSignal.not_applicable("the test script finds no tests")
        for step in head.troubled.values():
            output = step.done.output
            summary = _because(f"{step.script} {step.trouble}, and the base fails too", output)
            remedy = remedy_for(output, last_words(output))
            if not head.cases and finds_no_tests(output):
                details["found_no_tests"] = True
            return TrustSignal.degraded("base_fails_too", summary, remedy, **details)
        if unjudged := self.failures.new:
            summary = f"{plural(len(unjudged), 'test')} failed that the base could not run"
            remedy = remedy_for(
                unjudged[0].error, *(failure_finding(case).message for case in unjudged[:3])
            )
            return TrustSignal.degraded("base_fails_too", summary, remedy, **details)
        if head.failed and not head.passed:
            first = min(head.failed, key=lambda case: not case.suite)
            summary = _because("no test passes, and the base fails too", first.error)
            remedy = remedy_for(first.error, failure_finding(first).message)
            return TrustSignal.degraded("base_fails_too", summary, remedy, **details)
        if not head.passed and all(finds_no_tests(step.done.output) for step in head.unread):
            if self.base.passed or self.base.failed or self.base.unread:
                summary = "no test ran, though some do at the base"
                findings = [Finding("no-tests", summary)]
                return TrustSignal(
                    False, counts(self.context.head, head), findings=findings, summary=summary
                )
            return TrustSignal.degraded("no_tests", "no test ran", NO_TESTS_REMEDY, **details)
        now = {step.script.folder: step for step in head.steps}
        for step in self.base.unread:
            after = now.get(step.script.folder)
            kept = f"{step.script.folder}/package.json".lstrip("/") in self.context.head
            if kept and (after.idle if after else "" not in now):
                summary = f"the patch removes or empties {step.script}"
                return TrustSignal.degraded("script_removed", summary, NO_TESTS_REMEDY, **details)
        return passed(self.context.head, head, self.failures.old)

    def _has_no_tests(self) -> bool:
        """Whether each side's runner says so, and it is not for a broken pattern or build."""
        steps = [*self.base.steps, *self.head.steps]
        if not all(map(_found_nothing, steps)) or all(step.idle for step in steps):
            return False
        if all(step.done.ok and not step.results.runners for step in self.head.steps):
            return not all(step.idle for step in self.head.steps)  # as with --passWithNoTests
        return not any(
            path.endswith(JAVASCRIPT + TYPESCRIPT) and is_test_path(path)
            for path in (*self.context.base.paths, *self.context.head.paths)
            if not _END_TO_END.search(path)
        )

    def _still_written(self, case: Case) -> bool:
        head = self.context.head
        return bool(case.titles) and case.file in head and case.titles[-1] in head.text(case.file)


def _found_nothing(step: ScriptRun) -> bool:
    quiet = step.done.ok and (step.idle or bool(step.results.runners))
    return not step.results.cases and (quiet or finds_no_tests(step.done.output))


def _because(summary: str, output: str) -> str:
    return ": ".join(filter(None, [summary, first_error(output)]))


def failure_finding(case: Case) -> Finding:
    message = _with_thrower(f"{case.name} failed\n{case.error}".strip(), case.thrown_in)
    return Finding("test-failed", message, case.file or None, case.line)


def _with_thrower(message: str, place: str) -> str:
    return f"{message}\nIt was thrown in {place}" if place else message
