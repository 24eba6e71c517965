"""The base has a lockfile, and the head has none."""

from collections.abc import Iterator

from codegenie_node.lockfile_rules.comparison import Comparison, Fault


def check(change: Comparison) -> Iterator[Fault]:
    path = change.base.lockfile_path
    if path and path not in change.head.snapshot and not change.head.lockfile_path:
        yield Fault("The patch deletes the lockfile, so no version is pinned any more.", path)
