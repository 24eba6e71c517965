"""Other groups, for an upgrade that was rejected as it was. What went wrong decides which."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from codegenie import Finding
from codegenie.ext import Refused
from codegenie_node.managers.registry import Release
from codegenie_node.planner.blame import MISSING
from codegenie_node.planner.companions import pins_beside, with_companions
from codegenie_node.planner.picker import closures, pickers_for
from codegenie_node.planner.remedies import Pin, Remedies, Remedy
from codegenie_node.planner.text_edits import range_of
from codegenie_node.project.semver import is_newer, line_of, satisfies, version_key
from codegenie_node.project.typings import types_of

_INSTALLED = r"node_modules/((?:@[\w.-]{1,100}/)?\w[\w.-]{0,100})/(?:(?!node_modules/)\S){0,300}?"
_DECLARATION_ERROR = re.compile(
    rf"{_INSTALLED}\.d\.[cm]?ts(?:\(\d+,\d+\):|:\d+:\d+ -)? error (TS\d+)"
)
_MAX_TEXT = 20_000
_MOST_MINORS = 4


def second_tries(
    core: Remedy, group: Remedy, faults: Sequence[Finding], remedies: Remedies
) -> list[Remedy]:
    """`group` is `core` with its companions. With no `faults`, it never reached the gate."""

    def tried(change: Callable[[], Remedy]) -> list[Remedy]:
        with suppress(Refused):
            other = change()
            return [other] if other != group and other.recipe in remedies.recipes else []
        return []

    if errors := set(_declaration_errors(faults)):
        broken = {package for package, _ in errors}
        too_new = any(code not in MISSING for _, code in errors)
        # The old types would hide what the new ones have found in the project.
        may_stay = all("node_modules/" in (fault.path or "") for fault in faults if fault.rule)
        return (
            tried(lambda: _with_types_retired(group, broken, remedies))
            or tried(lambda: _with_newer_typescript(group, remedies) if too_new else group)
            or tried(lambda: _without_types(core, group, broken) if may_stay else group)
        )
    found = tried(lambda: _with_distant_peers(group, remedies))
    if faults:
        return found + tried(lambda: _with_types_retired(group, set(), remedies))
    return found + tried(lambda: with_companions(_further_in_line(core, remedies), remedies))


def _declaration_errors(faults: Sequence[Finding]) -> Iterator[tuple[str, str]]:
    """The package and the code, whether the type check, the build or a test ran the compiler."""
    for fault in faults:
        text = f"{fault.path} error {fault.rule}\n{fault.message[:_MAX_TEXT]}"
        yield from _DECLARATION_ERROR.findall(text)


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


def _further_in_line(core: Remedy, remedies: Remedies) -> Remedy:
    """A new major version's first safe release may need something that a later one does not.

    The nearest minor version that needs nothing vulnerable is best, as the last may need too much.
    """
    graph, policy = remedies.graph, remedies.policy

    def is_clean(pin: Pin) -> bool:
        pickers = pickers_for(replace(core, pins=(pin,)), graph, policy, ())
        with suppress(Refused):
            picks = closures(pickers.values(), policy.registry)[pickers[pin]]
            return not any(policy.advisories(r.name, r.version) for r in picks.values())
        return False

    def further(pin: Pin) -> Pin:
        line = _rest_of_line(pin, remedies) if pin.use.direct or pin.override else []
        firsts = {version_key(release.version)[:2]: release for release in reversed(line)}
        steps = [replace(pin, release=firsts[minor]) for minor in sorted(firsts)[:_MOST_MINORS]]
        last = replace(pin, release=line[-1]) if line else pin
        return last if is_clean(pin) else next(filter(is_clean, steps), last)

    return replace(core, pins=tuple(map(further, core.pins)))


def _rest_of_line(pin: Pin, remedies: Remedies) -> list[Release]:
    """For a pin to another major version, its later releases that are no worse."""
    graph, policy, new = remedies.graph, remedies.policy, pin.release
    if pin.back or line_of(new.version) == line_of(graph.packages[pin.use.target].version):
        return []
    known = policy.advisories(new.name, new.version)
    return [
        release
        for release in policy.successors(graph, pin.use.target)
        if line_of(release.version) == line_of(new.version)
        if is_newer(release.version, new.version)
        if policy.advisories(new.name, release.version) <= known
        if (release.deprecated, release.esm_only) == (new.deprecated, new.esm_only)
    ]


def _with_types_retired(remedy: Remedy, broken: set[str], remedies: Remedies) -> Remedy:
    """A package that brings its own types may clash with those that stood in for them.

    DefinitelyTyped then publishes an empty stub, which only depends on the package.
    """
    graph = remedies.graph
    pins: list[Pin] = []
    for pin in remedy.pins:
        name, old = pin.use.edge.name, graph.release(pin.use.target)
        may_clash = types_of(name) in broken or (old and not old.typed)
        if pin.use.direct and pin.release.typed and may_clash:
            for key in graph.copies[types_of(name)]:
                later = remedies.policy.successors(graph, key)
                if later and later[-1].needs == {name: "*"}:
                    pins += pins_beside(pin, key, later[-1], graph)
    in_range = all(graph.wanted(pin.use).admits(pin.release.version) for pin in pins)
    return remedy | Remedy("lockfile" if in_range else "direct", tuple(pins)) if pins else remedy


def _without_types(core: Remedy, group: Remedy, broken: set[str]) -> Remedy:
    """The `@types` that came along, or what they need, may be too new for the compiler."""
    moved = {pin.use.edge.name for pin in group.pins}
    followers = {types_of(pin.use.edge.name) for pin in group.pins if not pin.release.typed}
    followers -= {pin.use.edge.name for pin in core.pins}
    if broken & (moved - followers):
        return group
    leaving = followers & broken or followers
    return replace(group, pins=tuple(p for p in group.pins if p.use.edge.name not in leaving))


def _with_newer_typescript(group: Remedy, remedies: Remedies) -> Remedy:
    """The last of its major version. From there, the next one if a release was written for that."""
    graph, policy = remedies.graph, remedies.policy
    own = (key for key in graph.copies["typescript"] if any(u.direct for u in graph.uses[key]))
    if (key := next(own, None)) is None:
        return group
    pinned = (pin.release.version for pin in group.pins if pin.use.target == key)
    now = version_key(next(pinned, graph.packages[key].version))
    most = now[0] + any(policy.outruns_typescript(pin.release) for pin in group.pins)
    later = [r for r in policy.successors(graph, key) if version_key(r.version)[:2] > now[:2]]
    if not later or (major := version_key(later[0].version)[0]) > most:
        return group
    line = [release for release in later if version_key(release.version)[0] == major]
    peers = [graph.wanted(use) for use in graph.uses[key] if use.edge.kind == "peer"]
    suited = [release for release in line if all(peer.admits(release.version) for peer in peers)]
    step = remedies.move(key, (suited or line)[-1:])
    # Its minor versions break as other packages' majors do.
    return with_companions(group | replace(step, recipe="major"), remedies) if step else group
