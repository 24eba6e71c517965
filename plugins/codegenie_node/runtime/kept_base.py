"""The sandbox in which `fix` has judged the base, for its later runs to read."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from codegenie import GateContext
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.recall import has_the_bases_files, known_of_the_base
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.side import Sides
from codegenie_node.runtime.writes import is_untouched, moment

_NAME = "sandbox"


class _Kept(NamedTuple):
    sandbox: Sandbox
    built_at: int


def keep_if_base(context: GateContext) -> None:
    """Call it right after the head's build. The sandbox lasts as long as this run's folders."""
    known = context.shared(known_of_the_base)
    if has_the_bases_files(context, context.head) and _NAME not in known:
        with suppress(StepFailed):
            sandbox = context.shared(Sides).head.built.require().sandbox
            known[_NAME] = _Kept(sandbox, moment(sandbox.checkout))
            context.cleanup.callback(known.pop, _NAME)


def kept_base(context: GateContext) -> Sandbox | None:
    """If the tests have left it as it was built. It is only for jobs that can't write to it."""
    kept: _Kept | None = context.shared(known_of_the_base).get(_NAME)
    # This checks the download again, and makes another in place of a damaged one.
    if not kept or kept.sandbox.downloaded.project != context.shared(Sides).base.downloaded.project:
        return None
    # Whatever is missing there could keep a module from loading, which would excuse the head.
    if not is_untouched(kept.sandbox.checkout, kept.built_at):
        return None
    return replace(kept.sandbox, context=context, side="base")
