"""Committed tests and settings in folders such as `lib/`, which hold sources or a build's output.

The base tells which. Output stays as the build has left it, or the tests would run old code.
Anything else is put back, or a build could rewrite the tests that judge it.
"""

import posixpath
from contextlib import suppress

from codegenie import Snapshot
from codegenie.ext import RunContext
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.paths import EXTENSION
from codegenie_node.runtime.recall import recalled
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.side import Side
from codegenie_node.runtime.writes import OUTPUT_FOLDER, is_judged, may_be_output, trust_settings
from codegenie_node.testrun.rewriting import rewrite_scripts


def restore_tests(side: Side) -> None:
    """Call it between the build and the tests. Raises StepFailed if the install has failed."""
    sandbox, context = side.built.sandbox, side.context
    old = {path for path in _candidates(sandbox) if path in context.base}
    if any(not _is_as_committed(sandbox, path) for path in old):
        is_base = side.snapshot is context.base
        output = _output_of(sandbox) if is_base else context.shared(_output_at_the_base)
        sandbox.checkout.restore((old - output).__contains__)
        trust_settings(context.base, sandbox.checkout)
    rewrite_scripts(sandbox)


def _output_at_the_base(context: RunContext) -> set[str]:
    def build_it() -> tuple[set[str], StepFailed | None]:
        built = Side(context, context.base, "base-output").built
        return _output_of(built.sandbox), built.failure

    with suppress(StepFailed):
        return recalled(context, "output", build_it, lambda found: not found[1])[0]
    return set()


def _output_of(base: Sandbox) -> set[str]:
    """What the base's build writes just as it is committed, or from a source of that name."""
    sources = _source_names(base.snapshot)
    written = filter(base.writes.touched, _candidates(base))
    return {path for path in written if _name(path) in sources or _is_as_committed(base, path)}


def _candidates(sandbox: Sandbox) -> list[str]:
    snapshot = sandbox.snapshot
    found = [path for path in snapshot.paths if may_be_output(path) and path in snapshot]
    snapshot.preload(found)
    return found


def _is_as_committed(sandbox: Sandbox, path: str) -> bool:
    return sandbox.checkout.read(path) == sandbox.snapshot.read(path)


def _source_names(snapshot: Snapshot) -> set[str]:
    return {_name(p) for p in snapshot.paths if is_judged(p) or not OUTPUT_FOLDER.search(p)}


def _name(path: str) -> str:
    return EXTENSION.sub("", posixpath.basename(path))
