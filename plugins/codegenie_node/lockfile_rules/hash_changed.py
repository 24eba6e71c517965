"""A release that the base has now has another hash. Published releases never change."""

from collections.abc import Iterator

from codegenie_node.lockfile_rules.comparison import Comparison, Fault


def check(change: Comparison) -> Iterator[Fault]:
    for package, hashes, before in change.downloads():
        # Managers accept any one of several digests, so an added digest is a change too.
        if before and {name for name, _ in hashes - before} & {name for name, _ in before}:
            yield change.fault(package, "has another integrity hash than at the base")
