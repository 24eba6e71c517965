"""An entry is downloaded from a host that neither the base nor the user names."""

from collections.abc import Iterator

from codegenie_node.lockfile_rules.comparison import Comparison, Fault
from codegenie_node.lockfile_rules.registries import host_of


def check(change: Comparison) -> Iterator[Fault]:
    for package in change.new_packages:
        url = package.resolved
        if package.source == "registry" and url and not change.trusted.serve(url):
            host = host_of(url) or "an address that is no URL"
            yield change.fault(package, f"comes from {host}, which is no registry of the base's")
