"""What the base has done, for the later runs of the gate that one command makes, as `fix` does.

It is never stored: a failure that the base had on another day must excuse no patch.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from codegenie import Snapshot
from codegenie.ext import RunContext, cache_key
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.steps import ScriptFailed
from codegenie_node.settings import BuildSettings, InstallSettings, TestsSettings

T = TypeVar("T")


def known_of_the_base(context: RunContext) -> dict[Hashable, Any]:
    """Ask for it as `context.shared(known_of_the_base)`. No value may outlive its folders."""
    base = context.base
    key = cache_key(base.tree_id, base.repository_path(""), context.settings.key, context.jail.name)
    return cast(dict[Hashable, Any], base.memo.setdefault(f"base {key}", {}))


def recalled(
    context: RunContext,
    name: Hashable,
    work: Callable[[], T],
    lasts: Callable[[T], bool] = lambda _: True,
) -> T:
    """`work()`, which looks only at the base, or what it gave before if that `lasts`."""
    known = context.shared(known_of_the_base)
    if name in known:
        return cast(T, known[name])
    if lasts(value := work()):
        known[name] = value
    return value


def has_the_bases_files(context: RunContext, snapshot: Snapshot) -> bool:
    return snapshot.tree_id == context.base.tree_id


def would_recur(context: RunContext, failure: StepFailed | None) -> bool:
    """Whether it is success, or a failure that neither the network nor a busy machine explains."""
    if failure is None:
        return True
    return isinstance(failure, ScriptFailed) and not failure.done.timed_out and is_offline(context)


def is_offline(context: RunContext) -> bool:
    """Whether no step may reach a host."""
    tables = (InstallSettings, BuildSettings, TestsSettings)
    return not any(context.settings[table].hosts for table in tables)
