"""What moves with an upgrade: its peers, those whose peer it is, its kin and its types."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from codegenie.ext import Refused
from codegenie_node.managers.registry import Release
from codegenie_node.planner.families import kin_of
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.remedies import Pin, Remedies, Remedy
from codegenie_node.planner.text_edits import range_of
from codegenie_node.project.lockfile import LockedPackage
from codegenie_node.project.semver import intersects, is_newer, line_of, satisfies
from codegenie_node.project.typings import types_of

_MAX_GROUP = 50


class _Conflict(NamedTuple):
    key: str
    """The copy that has to give way."""
    suits: Callable[[Release], bool]
    message: str
    second_best: Callable[[Release], bool] = lambda release: False
    """With such a release, the other side of the conflict has to move on too."""


def with_companions(remedy: Remedy, remedies: Remedies) -> Remedy:
    """Raises Refused if a peer range that holds now could not hold afterwards."""
    try:
        group = _with_peers(remedy, remedies, mend=True)
    except Refused:
        group = _with_peers(remedy, remedies)
    with suppress(Refused):  # no range demands the kin
        while (larger := _with_kin(group, remedies)) is not group:
            group = _with_peers(larger, remedies)
    followers = (*_peer_pins(group, remedies.graph), *_types(group, remedies))
    return group | Remedy(group.recipe, followers)


def _with_peers(remedy: Remedy, remedies: Remedies, *, mend: bool = False) -> Remedy:
    """With `mend`, a major upgrade also gets the peers that its old release went without."""
    graph, policy = remedies.graph, remedies.policy
    for _ in range(_MAX_GROUP):
        conflict = next(_conflicts(remedy, remedies, mend), None)
        if conflict is None:
            return remedy
        reached = [pin.release.version for pin in remedy.pins if pin.use.target == conflict.key]
        ahead = [
            release
            for release in policy.successors(graph, conflict.key)
            if all(is_newer(release.version, version) for version in reached)
        ]
        good = list(filter(conflict.suits, ahead)) or list(filter(conflict.second_best, ahead))
        if not good:
            break
        step = remedies.move(conflict.key, good) or _further(remedy, conflict.key, good, remedies)
        if step is None or (remedy | step).recipe not in remedies.recipes:
            break
        if (larger := remedy | step) == remedy:
            break
        remedy = larger
    assert conflict is not None
    name = graph.packages[conflict.key].name
    raise Refused("peers", conflict.message, blocker=name, step=f"Upgrade or replace {name}.")


def _further(remedy: Remedy, key: str, good: list[Release], remedies: Remedies) -> Remedy | None:
    """A copy that moves already, in part by overrides, goes on in the same ways."""
    release = min(good, key=remedies.policy.drawbacks)
    steps = [
        Remedy("override", (replace(pin, release=release),))
        if pin.override
        else remedies.move_use(pin.use, release)
        for pin in remedy.pins
        if pin.use.target == key
    ]
    return reduce(or_, filter(None, steps)) if steps and all(steps) else None


def _with_kin(remedy: Remedy, remedies: Remedies) -> Remedy:
    """The same object if none is missing."""
    graph = remedies.graph
    for pin in remedy.pins:
        for key, release in kin_of(pin, graph):
            moved = any(other.use.target == key for other in remedy.pins)
            if not moved and release in remedies.policy.successors(graph, key):
                uses = [use for use in graph.uses[key] if use.direct]
                steps = [remedies.move_use(use, release) for use in uses]
                larger = reduce(or_, filter(None, steps), remedy)
                if all(steps) and larger.recipe in remedies.recipes:
                    remedy = larger
    return remedy


def _conflicts(remedy: Remedy, remedies: Remedies, mend: bool) -> Iterator[_Conflict]:
    graph = remedies.graph
    moved = {pin.use.target: pin.release for pin in remedy.pins}
    for pin in remedy.pins:
        for setting in graph.wanted(pin.use).settings:
            is_peer = setting.keys[0] == "peerDependencies"
            if is_peer and not satisfies(pin.release.version, range_of(setting.spec)):
                message = f"{setting.path} offers its users the peer range {setting.spec}"
                message += f", which {pin.release} is not in"
                step = f"Offer {pin.release} as a peer."
                raise Refused("peers", message, blocker=pin.release.name, step=step)
    for key, release in moved.items():
        yield from _own_peers(key, release, moved, graph, mend)
        for owner, name, spec in _asking_for(key, graph):
            old, dependent = graph.packages[key].version, graph.packages[owner]
            if owner not in moved and satisfies(old, spec) and not satisfies(release.version, spec):
                message = f"{dependent} needs the peer {name}@{spec}"
                later = _taking_later(name, release, remedies.policy.successors(graph, key))
                yield _Conflict(owner, _taking(name, release.version), message, later)


def _own_peers(
    key: str, release: Release, moved: dict[str, Release], graph: Graph, mend: bool
) -> Iterator[_Conflict]:
    before = graph.release(key)
    mend = mend and line_of(release.version) != line_of(graph.packages[key].version)
    for name, spec in release.peers.items():
        if name in release.needs or (peer := graph.beside(key, name)) is None:
            continue
        old = graph.packages[peer].version
        held = mend or not before or satisfies(old, range_of(before.peers.get(name, "*")))
        version = moved[peer].version if peer in moved else old
        if held and not satisfies(version, range_of(spec)):
            message = f"{release} needs the peer {name}@{spec}"
            if intersects(range_of(spec), f">{version}"):
                yield _Conflict(peer, _within(spec), message)
            else:  # the peer has gone past it
                yield _Conflict(key, _taking(name, version), message)


def _asking_for(key: str, graph: Graph) -> Iterator[tuple[str, str, str]]:
    """Who has this copy as a peer, under which name and with which range."""
    for use in graph.uses[key]:
        if use.edge.kind == "peer" and not use.direct:
            yield use.owner, use.edge.name, range_of(use.edge.spec)
        if use.direct and not graph.records_peers:
            siblings = [e.target for e in graph.lockfile.importers[use.owner] if e.target]
            locked = {k: p for k in siblings if (p := graph.packages[k]).source == "registry"}
            graph.registry.fetch(package.name for package in locked.values())
            for owner, package in locked.items():
                release = graph.registry.release(package.name, package.version)
                if release and use.edge.name in release.peers:
                    yield owner, use.edge.name, range_of(release.peers[use.edge.name])


def _taking(name: str, version: str) -> Callable[[Release], bool]:
    return lambda release: satisfies(version, range_of(release.peers.get(name, "*")))


def _taking_later(name: str, host: Release, hosts: list[Release]) -> Callable[[Release], bool]:
    later = [_taking(name, r.version) for r in hosts if is_newer(r.version, host.version)]
    return lambda release: any(takes(release) for takes in reversed(later))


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
        for key in graph.copies[types_of(name)]:
            good = [r for r in remedies.policy.successors(graph, key) if line_of(r.version) == line]
            # A deprecated one is a stub for a package that now brings its own types.
            good = [release for release in good if not release.deprecated]
            minor = pin.release.version.split(".")[1]
            described = [release for release in good if release.version.split(".")[1] == minor]
            if good and line_of(graph.packages[key].version) != line:
                yield from pins_beside(pin, key, (described or good)[0], graph)


def stale_types(remedy: Remedy, graph: Graph) -> Iterator[LockedPackage]:
    """The project's `@types` that stay behind, while what they describe goes to another line."""
    moving = {pin.use.target for pin in remedy.pins}
    for pin in remedy.pins:
        line = line_of(pin.release.version)
        leaps = line != line_of(graph.packages[pin.use.target].version)
        if pin.use.direct and leaps and not pin.release.typed:
            for key in graph.copies[types_of(pin.use.edge.name)]:
                is_own = any(use.direct for use in graph.uses[key])
                if is_own and key not in moving and line_of(graph.packages[key].version) < line:
                    yield graph.packages[key]


def pins_beside(pin: Pin, key: str, release: Release, graph: Graph) -> list[Pin]:
    """For the root's uses of a copy, and those of the workspace that `pin` is for."""
    direct = (use for use in graph.uses[key] if use.direct)
    return [Pin(use, release) for use in direct if use.owner in ("", pin.use.owner)]
