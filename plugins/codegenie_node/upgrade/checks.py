"""What a new lockfile must not do, whoever chose its versions."""

from collections.abc import Iterator

from codegenie.remediate.planner import Refused
from codegenie_node.semver import satisfies
from codegenie_node.upgrade.graph import Graph
from codegenie_node.upgrade.policy import Policy
from codegenie_node.upgrade.ranges import range_of


def refuse_side_effects(before: Graph, after: Graph, policy: Policy) -> None:
    added = [
        package
        for package in after.packages.values()
        if package.source == "registry" and not package.bundled
        if package.version not in before.versions(package.name)
    ]
    policy.registry.fetch(package.name for package in added)
    for package in added:
        release = policy.registry.release(package.name, package.version)
        known = policy.advisories(package.name, package.version)  # the core judges these
        if release and (objection := policy.objection(release, known, ())):
            raise Refused(objection.reason, objection.message)
    old = dict(_peer_conflicts(before))
    for pair, message in _peer_conflicts(after):
        if pair not in old:
            raise Refused("peers", message)


def _peer_conflicts(graph: Graph) -> Iterator[tuple[tuple[str, str], str]]:
    for package in graph.packages.values():
        for edge in package.dependencies:
            peer = graph.packages[edge.target] if edge.kind == "peer" and edge.target else None
            if peer and not satisfies(peer.version, range_of(edge.spec)):
                message = f"{package.name}@{package.version} needs the peer {edge.name}@{edge.spec}"
                yield (package.name, edge.name), f"{message}, and would get {peer.version}"
