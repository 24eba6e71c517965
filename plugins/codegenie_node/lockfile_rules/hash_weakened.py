"""A release that the base has is now checked with a weaker algorithm."""

from codegenie_node.lockfile_rules.comparison import Comparison, Faults
from codegenie_node.lockfile_rules.hashes import is_weaker, strongest


def check(change: Comparison) -> Faults:
    for package, hashes, before in change.downloads():
        old, new = strongest(before or frozenset()), strongest(hashes)
        if old and new and is_weaker(new, old):
            yield change.fault(package, f"had a {old} hash, and now has only {new}")
