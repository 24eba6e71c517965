"""The base has a lockfile, and the head has none."""

from codegenie_node.lockfile_rules.comparison import Comparison, Fault, Faults


def check(change: Comparison) -> Faults:
    path = change.base.lockfile_path
    if path and path not in change.head.snapshot and not change.head.lockfile_path:
        yield Fault("The patch deletes the lockfile, so no version is pinned any more.", path)
