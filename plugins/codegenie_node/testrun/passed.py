"""The green run of a head that passed, for the day when a base has the very same files.

It only shows that a later green run has lost no test. It excuses no failure and blames none: for
that the base runs again, since a test can start to fail with no change to its files.
"""

import msgspec

from codegenie import Completed, GateContext
from codegenie.ext import cache_key, load_bytes, store_bytes
from codegenie_node.runtime.recall import is_offline
from codegenie_node.runtime.side import Side, Sides
from codegenie_node.runtime.writes import changes_trusted_settings, may_be_output
from codegenie_node.testrun.results import Results
from codegenie_node.testrun.rewriting import edits_for
from codegenie_node.testrun.run import ScriptRun, SuiteRun
from codegenie_node.testrun.selection import Selection, test_scripts

_GROUP = "passed-heads"
_FORMAT = "tests 1"
_SUCCEEDED = Completed(exit_code=0, stdout=b"", stderr=b"", duration_s=0)


def store_passed(context: GateContext, run: SuiteRun) -> None:
    """`run` is the head's, and the signal has passed."""
    # The base has had a say in how these were treated.
    restored = any(change.new and may_be_output(change.new) for change in context.changes)
    if restored or changes_trusted_settings(context.changes):
        return
    is_plain = all(step.results.cases for step in run.steps) and not run.failed_guesses
    if run.green and run.complete and is_plain and is_offline(context) and not context.faults:
        data = msgspec.msgpack.encode([step.results for step in run.steps])
        store_bytes(_GROUP, _key(context.shared(Sides).head), data)


def load_passed(context: GateContext) -> SuiteRun | None:
    """For the base. Raises StepFailed if that can't be downloaded."""
    try:
        data = load_bytes(_GROUP, _key(context.shared(Sides).base))
        results = msgspec.msgpack.decode(data, type=list[Results])
    except msgspec.MsgspecError:
        return None
    steps = zip(test_scripts(context, context.base), results, strict=True)
    return SuiteRun(tuple(ScriptRun(s, _SUCCEEDED, found, False, False) for s, found in steps))


def _key(side: Side) -> str:
    """The settings and the choice of commands come from a base, so they may be others by then."""
    context, snapshot, downloaded = side.context, side.snapshot, side.downloaded
    scripts = context.shared(Selection).to_run(snapshot)
    return cache_key(
        [_FORMAT, str(context.project), snapshot.tree_id, snapshot.repository_path("")],
        [downloaded.key, downloaded.node.version, context.settings.key, context.jail.name],
        [[found.script for found in scripts], list(edits_for(scripts).items())],
    )
