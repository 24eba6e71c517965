"""Larger groups, for an upgrade that was rejected as it was."""

from collections.abc import Iterator
from contextlib import suppress

from codegenie.ext import Refused
from codegenie_node.planner.companions import pins_beside, types_of, with_companions
from codegenie_node.planner.picker import closures, pickers_for
from codegenie_node.planner.remedies import Pin, Remedies, Remedy
from codegenie_node.planner.text_edits import range_of
from codegenie_node.project.semver import satisfies


def second_tries(remedy: Remedy, remedies: Remedies) -> Iterator[Remedy]:
    for enlarge in (_with_distant_peers, _with_types_retired):
        with suppress(Refused):
            larger = enlarge(remedy, remedies)
            if larger != remedy and larger.recipe in remedies.recipes:
                yield larger


def _with_distant_peers(remedy: Remedy, remedies: Remedies) -> Remedy:
    """What the new releases bring along may need a newer peer than the project's own."""
    graph, policy = remedies.graph, remedies.policy
    picks = closures(pickers_for(remedy, graph, policy, ()).values(), policy.registry)
    ranges: dict[str, set[str]] = {}
    for release in (release for own in picks.values() for release in own.values()):
        for name in release.peers.keys() - release.needs.keys():
            ranges.setdefault(name, set()).add(range_of(release.peers[name]))
    moving = {pin.use.target for pin in remedy.pins}
    larger = remedy
    for edge in graph.lockfile.importers[""]:
        wanted, key = ranges.get(edge.name, ()), edge.target
        if key is None or key in moving:
            continue
        if not all(satisfies(graph.packages[key].version, range_) for range_ in wanted):
            later = policy.successors(graph, key)
            good = [r for r in later if all(satisfies(r.version, range_) for range_ in wanted)]
            if good and (step := remedies.move(key, good)):
                larger |= step
    return remedy if larger is remedy else with_companions(larger, remedies)


def _with_types_retired(remedy: Remedy, remedies: Remedies) -> Remedy:
    """A package that begins to bring its own types may clash with those that stood in for them.

    DefinitelyTyped then publishes an empty stub, which only depends on the package.
    """
    graph = remedies.graph
    pins: list[Pin] = []
    for pin in remedy.pins:
        name, old = pin.use.edge.name, graph.release(pin.use.target)
        if pin.use.direct and pin.release.typed and old and not old.typed:
            for key in graph.copies[types_of(name)]:
                later = remedies.policy.successors(graph, key)
                if later and later[-1].needs == {name: "*"}:
                    pins += pins_beside(pin, key, later[-1], graph)
    in_range = all(graph.wanted(pin.use).admits(pin.release.version) for pin in pins)
    return remedy | Remedy("lockfile" if in_range else "direct", tuple(pins)) if pins else remedy
