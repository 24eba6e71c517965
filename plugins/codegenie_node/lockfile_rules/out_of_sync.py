"""The lockfile and the manifests disagree in a way that they did not at the base."""

from codegenie import Finding
from codegenie_node.lockfile_rules.comparison import Comparison, Fault, Faults, LockSide


def check(change: Comparison) -> Faults:
    if found := _mismatches(change.head):
        known = {(finding.path, finding.message) for finding in _mismatches(change.base)}
        for finding in found:
            if (finding.path, finding.message) not in known:
                yield Fault(finding.message, finding.path, finding.line)


def _mismatches(side: LockSide) -> list[Finding]:
    if side.manager is None or side.lockfile is None:
        return []
    return list(side.manager.mismatches(side.snapshot, side.lockfile))
