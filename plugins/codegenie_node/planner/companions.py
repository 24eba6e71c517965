"""What must move along with an upgrade: its peers, those whose peer it is, and its types."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from codegenie.ext import Refused
from codegenie_node.managers.registry import Release
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.remedies import Pin, Remedies, Remedy
from codegenie_node.planner.text_edits import range_of
from codegenie_node.project.semver import line_of, satisfies

_MAX_GROUP = 50


class _Conflict(NamedTuple):
    key: str
    """The copy that has to give way."""
    suits: Callable[[Release], bool]
    message: str


def with_companions(remedy: Remedy, remedies: Remedies) -> Remedy:
    """Raises Refused if a peer range that holds now could not hold afterwards."""
    graph, policy = remedies.graph, remedies.policy
    for _ in range(_MAX_GROUP):
        conflict = next(_conflicts(remedy, graph), None)
        if conflict is None:
            followers = (*_peer_pins(remedy, graph), *_types(remedy, remedies))
            return remedy | Remedy(remedy.recipe, followers)
        good = list(filter(conflict.suits, policy.successors(graph, conflict.key)))
        step = remedies.move(conflict.key, good)
        if step is None or (remedy | step).recipe not in remedies.recipes:
            break
        remedy |= step
    assert conflict is not None
    raise Refused("peers", conflict.message)


def _conflicts(remedy: Remedy, graph: Graph) -> Iterator[_Conflict]:
    moved = {pin.use.target: pin.release for pin in remedy.pins}
    for pin in remedy.pins:
        for setting in graph.wanted(pin.use).settings:
            is_peer = setting.keys[0] == "peerDependencies"
            if is_peer and not satisfies(pin.release.version, range_of(setting.spec)):
                message = f"{setting.path} offers its users the peer range {setting.spec}"
                raise Refused("peers", f"{message}, which {pin.release} is not in")
    for key, release in moved.items():
        yield from _own_peers(key, release, moved, graph)
        for owner, name, spec in _asking_for(key, graph):
            old, dependent = graph.packages[key].version, graph.packages[owner]
            if owner not in moved and satisfies(old, spec) and not satisfies(release.version, spec):
                message = f"{dependent} needs the peer {name}@{spec}"
                yield _Conflict(owner, _taking(name, release.version), message)


def _own_peers(
    key: str, release: Release, moved: dict[str, Release], graph: Graph
) -> Iterator[_Conflict]:
    before = graph.registry.release(release.name, graph.packages[key].version)
    for name, spec in release.peers.items():
        if name in release.needs or (peer := graph.beside(key, name)) is None:
            continue
        old = graph.packages[peer].version
        held = not before or satisfies(old, range_of(before.peers.get(name, "*")))
        if held and not satisfies(moved[peer].version if peer in moved else old, range_of(spec)):
            yield _Conflict(peer, _within(spec), f"{release} needs the peer {name}@{spec}")


def _asking_for(key: str, graph: Graph) -> Iterator[tuple[str, str, str]]:
    """Who has this copy as a peer, under which name and with which range."""
    for use in graph.uses[key]:
        if use.edge.kind == "peer" and not use.direct:
            yield use.owner, use.edge.name, range_of(use.edge.spec)
        if use.direct and not graph.format.records_peers:
            siblings = [e.target for e in graph.lockfile.importers[use.owner] if e.target]
            locked = {k: p for k in siblings if (p := graph.packages[k]).source == "registry"}
            graph.registry.fetch(package.name for package in locked.values())
            for owner, package in locked.items():
                release = graph.registry.release(package.name, package.version)
                if release and use.edge.name in release.peers:
                    yield owner, use.edge.name, range_of(release.peers[use.edge.name])


def _taking(name: str, version: str) -> Callable[[Release], bool]:
    return lambda release: satisfies(version, range_of(release.peers.get(name, "*")))


def _within(spec: str) -> Callable[[Release], bool]:
    return lambda release: satisfies(release.version, range_of(spec))


def _peer_pins(remedy: Remedy, graph: Graph) -> Iterator[Pin]:
    for pin in remedy.pins:
        for use in graph.uses[pin.use.target]:
            if use.edge.kind == "peer" and not use.direct:
                yield replace(pin, use=use, override=False)


def _types(remedy: Remedy, remedies: Remedies) -> Iterator[Pin]:
    """DefinitelyTyped numbers its packages by the major and minor that they describe."""
    graph = remedies.graph
    for pin in remedy.pins:
        name, line = pin.use.edge.name, line_of(pin.release.version)
        if not pin.use.direct or line == line_of(graph.packages[pin.use.target].version):
            continue
        types = f"@types/{name.removeprefix('@').replace('/', '__')}"
        for key in graph.copies[types]:
            good = [r for r in remedies.policy.successors(graph, key) if line_of(r.version) == line]
            # A deprecated one is a stub for a package that now brings its own types.
            good = [release for release in good if not release.deprecated]
            minor = pin.release.version.split(".")[1]
            described = [release for release in good if release.version.split(".")[1] == minor]
            if good and line_of(graph.packages[key].version) != line:
                direct = (use for use in graph.uses[key] if use.direct)
                own = (use for use in direct if use.owner in ("", pin.use.owner))
                yield from (Pin(use, (described or good)[0]) for use in own)
