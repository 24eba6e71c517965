"""The project moves to another package manager, which resolves everything anew."""

from codegenie_node.lockfile_rules.comparison import Comparison, Fault, Faults


def check(change: Comparison) -> Faults:
    before, after = change.base.manager, change.head.manager
    locked = change.base.lockfile_path and change.head.lockfile_path
    if locked and before and after and before is not after:
        message = f"The patch moves the project from {before.name} to {after.name}."
        yield Fault(message, change.head.lockfile_path)
