"""The patch leaves a lockfile or a settings file that can't be read."""

from codegenie_node.lockfile_rules.comparison import Comparison, Fault, Faults
from codegenie_node.project.manifest import MANIFEST


def check(change: Comparison) -> Faults:
    base, head = change.base, change.head
    if head.error and not base.error:
        path = head.lockfile_path
        yield Fault(head.error.problem, path if path and path in head.error.problem else None)
    elif MANIFEST in base.snapshot and MANIFEST not in head.snapshot:
        yield Fault(f"The patch deletes {MANIFEST}.", MANIFEST)
