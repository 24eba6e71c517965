"""An entry is downloaded from a host that neither the base nor the user names."""

from codegenie_node.lockfile_rules.comparison import Comparison, Faults
from codegenie_node.lockfile_rules.registries import host_of
from codegenie_node.project.lockfile import LockedPackage


def check(change: Comparison) -> Faults:
    by_host: dict[str, list[LockedPackage]] = {}
    for package in change.new_packages:
        url = package.resolved
        if package.source == "registry" and url and not change.trusted.serve(url):
            by_host.setdefault(host_of(url) or "an address that is no URL", []).append(package)
    for host, (first, *others) in by_host.items():
        verb = f"and {len(others)} more come" if others else "comes"
        yield change.fault(first, f"{verb} from {host}, which is no registry of the base's")
