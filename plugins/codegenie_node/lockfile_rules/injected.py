"""A release that the base has now depends on a package that the base has never heard of."""

from codegenie_node.lockfile_rules.comparison import Comparison, Faults
from codegenie_node.lockfile_rules.declared import declared_specs


def check(change: Comparison) -> Faults:
    base, head = change.base, change.head
    extensions = ".yarnrc.yml", ".pnpmfile.cjs"  # these can add to a package's dependencies
    if base.manager is not head.manager or any(
        base.snapshot.blob(path) != head.snapshot.blob(path) for path in extensions
    ):
        return
    releases = {(p.name, p.version) for p in base.packages if p.source == "registry"}
    known = {edge.name for package in base.packages for edge in package.dependencies}
    known |= {package.name for package in base.packages}
    known |= {declared.name for declared in declared_specs(head)}
    # Bun installs a peer that only the lockfile names.
    harmless = () if head.manager and head.manager.name == "bun" else ("peer",)
    for package in head.packages:
        if package.source == "registry" and (package.name, package.version) in releases:
            for edge in package.dependencies:
                if edge.target and edge.kind not in harmless and edge.name not in known:
                    problem = f"now depends on {edge.name}, although it is the same release"
                    yield change.fault(package, problem)
