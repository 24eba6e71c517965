"""What a new lockfile must not do, whoever chose its versions."""

from collections.abc import Iterator

from codegenie.ext import Refused
from codegenie_node.managers.protocol import manager_of
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.policy import Policy
from codegenie_node.planner.text_edits import range_of
from codegenie_node.project.lockfile import LockedPackage
from codegenie_node.project.semver import is_newer, satisfies, version_key


def refuse_side_effects(before: Graph, after: Graph, policy: Policy) -> None:
    """Raise Refused for a release too new, a downgrade, a new mismatch or a broken peer range."""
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
            raise Refused(
                objection.reason, objection.message, blocker=package.name, step=objection.step
            )
    earlier = dict(sorted(_choices(before), key=lambda c: version_key(c[1].version), reverse=True))
    kept = {(who, package.version) for who, package in _choices(after)}
    for (owner, name), new in _choices(after):
        old = earlier.get((owner, name), new)
        if not is_newer(old.version, new.version) or policy.is_malware(old.name, old.version):
            continue
        # A new copy of the dependent may get another version than the one that was there.
        if ((owner, name), old.version) not in kept or not _has_more(after, before, owner):
            raise Refused("unresolvable", f"it would downgrade {name} to {new.version} for {owner}")
    manager, graphs = manager_of(after.snapshot), (before, after)
    had, has = ([f.message for f in manager.mismatches(g.snapshot, g.lockfile)] for g in graphs)
    if len(has) > len(had):
        first = next((message for message in has if message not in had), has[0])
        raise Refused("unresolvable", f"the lockfile would be out of date: {first}")
    refuse_peer_conflicts(before, after)


def _has_more(graph: Graph, than: Graph, release: str) -> bool:
    now, then = (sum(str(p) == release for p in g.packages.values()) for g in (graph, than))
    return now > then


def refuse_any_move(before: Graph, after: Graph) -> None:
    old, new = ({(who, p.name, p.version) for who, p in _choices(g)} for g in (before, after))
    if old != new:
        raise Refused("unresolvable", f"{min(old ^ new)[1]} would move")


def refuse_peer_conflicts(before: Graph, after: Graph) -> None:
    unmet = dict(_peer_conflicts(before))
    for pair, message in _peer_conflicts(after):
        if pair not in unmet:
            raise Refused("peers", message)


def _peer_conflicts(graph: Graph) -> Iterator[tuple[tuple[str, str], str]]:
    for package in graph.packages.values():
        for edge in package.dependencies:
            peer = graph.packages[edge.target] if edge.kind == "peer" and edge.target else None
            if peer and not satisfies(peer.version, range_of(edge.spec)):
                message = f"{package} needs the peer {edge.name}@{edge.spec}"
                yield (package.name, edge.name), f"{message}, and would get {peer.version}"


def _choices(graph: Graph) -> Iterator[tuple[tuple[str, str], LockedPackage]]:
    """The release that each dependent gets of each of its dependencies."""
    for key, package in graph.packages.items():
        for use in graph.uses[key] if package.source == "registry" else ():
            label = (use.owner or "the project") if use.direct else str(graph.packages[use.owner])
            yield (label, use.edge.name), package
