"""Variables from an example file are a guess, and must not turn a good test into an old failure."""

import posixpath
import tempfile
from dataclasses import replace
from pathlib import Path

from codegenie import GateContext, TrustSignal
from codegenie.ext import plural
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun.judge import judge_tests

_PREFIX = "tests.env."


def unless_a_guess_hides_a_failure(signal: TrustSignal, context: GateContext) -> TrustSignal:
    """If old failures were excused, judge those tests again without the guessed variables."""
    excused = tuple(f"{old['name']} failed" for old in signal.details.get("old_failures", ()))
    guessed = {
        found.setting.removeprefix(_PREFIX)
        for found in context.settings.inferred
        if found.setting.startswith(_PREFIX) and "env" in posixpath.basename(found.source)
    }
    if not (signal.passed and excused and guessed):
        return signal
    tests = context.settings[TestsSettings]
    env = {name: value for name, value in tests.env.items() if name not in guessed}
    plain = replace(
        context,
        settings=context.settings.with_table(replace(tests, env=env)),
        scratch=Path(tempfile.mkdtemp(dir=context.scratch, prefix="")),
    )
    context.progress("Running the tests again without the example's variables")
    try:
        again = judge_tests(plain)
    except StepFailed:
        return signal
    hidden = [finding for finding in again.findings if finding.message.startswith(excused)]
    if again.status != "failed" or not hidden:
        return signal
    summary = f"{plural(len(hidden), 'new test failure')} without the example's variables"
    return replace(again, findings=hidden, summary=summary)
