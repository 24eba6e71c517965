"""Variables from an example file are a guess, and must not turn a good test into an old failure."""

import posixpath
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from codegenie import GateContext, TrustSignal
from codegenie.ext import plural
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.recall import has_the_bases_files
from codegenie_node.runtime.side import Sides
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun.judge import judge_tests
from codegenie_node.testrun.run import run_suite

_PREFIX = "tests.env."


def unless_a_guess_hides_a_failure(signal: TrustSignal, context: GateContext) -> TrustSignal:
    """If old failures were excused, judge those tests again without the guessed variables."""
    old_failures = signal.details.get("old_failures", ())
    excused = tuple(f"{old['name']} failed" for old in old_failures)
    guessed = {
        found.setting.removeprefix(_PREFIX)
        for found in context.settings.inferred
        if found.setting.startswith(_PREFIX) and "env" in posixpath.basename(found.source)
    }
    if not (signal.passed and excused and guessed) or has_the_bases_files(context, context.head):
        return signal
    tests = context.settings[TestsSettings]
    env = {name: value for name, value in tests.env.items() if name not in guessed}
    settings = context.settings.with_table(replace(tests, env=env))

    def plain() -> GateContext:
        scratch = Path(tempfile.mkdtemp(dir=context.scratch, prefix=""))
        return replace(context, settings=settings, scratch=scratch)

    context.progress("Running the tests again without the example's variables")
    try:
        if not _any_passes_at_the_base(old_failures, plain()):
            return signal
        again = judge_tests(plain())
    except StepFailed:
        return signal
    hidden = [finding for finding in again.findings if finding.message.startswith(excused)]
    if again.status != "failed" or not hidden:
        return signal
    summary = f"{plural(len(hidden), 'new test failure')} without the example's variables"
    return replace(again, findings=hidden, summary=summary)


def _any_passes_at_the_base(failures: Sequence[Mapping[str, str]], context: GateContext) -> bool:
    """Only their files run. A failure may be that of a whole file, or of a group's hook."""
    files = {failure["path"] for failure in failures}
    # The patch may have renamed one, and some runners name no file.
    only = sorted(files) if all(file in context.base for file in files) else []
    run = run_suite(context.shared(Sides).base, keep_going=True, only=only)
    still_fail = {case.name for case in run.failed}
    return bool(run.passed) and any(failure["name"] not in still_fail for failure in failures)
