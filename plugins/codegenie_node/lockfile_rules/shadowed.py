"""Another lockfile appears beside the base's, or takes its place."""

from codegenie_node.lockfile_rules.comparison import Comparison, Fault, Faults
from codegenie_node.project.lockfile import LOCKFILES


def check(change: Comparison) -> Faults:
    base, head = change.base, change.head
    before, after = base.lockfile_path, head.lockfile_path
    if before is None:
        return
    if before in head.snapshot:
        for path in (path for paths in LOCKFILES.values() for path in paths):
            if path in head.snapshot and path not in base.snapshot:
                effect = "takes over from" if path == after else "some tools would use in place of"
                yield Fault(f"The patch adds a second lockfile, which {effect} {before}.", path)
        return
    was_idle = after is not None and after in base.snapshot and base.manager is head.manager
    if was_idle and head.snapshot.blob(after or "") != base.snapshot.blob(before):
        yield Fault(f"This lockfile was not in use, and now takes over from {before}.", after)
