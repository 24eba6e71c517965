"""A release that the base has now has another hash. Published releases never change."""

from collections import Counter

from codegenie_node.lockfile_rules.comparison import Comparison, Faults
from codegenie_node.lockfile_rules.hashes import parse_hashes, strongest


def check(change: Comparison) -> Faults:
    in_use = Counter(name for p in change.head.packages for name, _ in parse_hashes(p.integrity))
    usual = {name for name, _ in in_use.most_common(1)}
    for package, hashes, before in change.downloads():
        # Managers accept any one of several digests, so an added digest is a change too.
        added = {name for name, _ in hashes - (before or hashes)}
        # Yarn does not check a hash of another format than its own.
        unchecked = strongest(hashes) is None and added - usual
        if unchecked or added & {name for name, _ in before or ()}:
            yield change.fault(package, "has another integrity hash than at the base")
