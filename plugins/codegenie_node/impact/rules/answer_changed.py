"""The same arguments get another answer, and the project uses the part that differs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from codegenie import GateContext
from codegenie.ext import first_few
from codegenie_node.impact.answers import used, wording
from codegenie_node.impact.answers.adapted import edited_sources, is_adapted
from codegenie_node.impact.answers.base_calls import base_calls, base_graph
from codegenie_node.impact.answers.differences import Difference, compared_keys, differences, key_of
from codegenie_node.impact.answers.redaction import secret_values
from codegenie_node.impact.answers.sightings import Seen, Sightings
from codegenie_node.impact.answers.watch import (
    Unwatched,
    head_sightings,
    unrecorded,
    watch_of,
    watch_the_tests,
)
from codegenie_node.impact.change import Impact
from codegenie_node.impact.outcome import Fault, NotChecked, Outcome
from codegenie_node.project.paths import is_within
from codegenie_node.runtime.side import Side, Sides
from codegenie_node.testrun.instrument import Watch
from codegenie_node.testrun.observed import Call, Place
from codegenie_node.testrun.shared import run_afresh

_Used = tuple[Difference, Place, list[Place]]
"""With the call's place in the sources, and those of its readers."""


def check(impact: Impact) -> Iterator[Outcome]:
    context = impact.context
    watch = context.shared(watch_the_tests)
    if watch is None or not watch.recorded:
        return
    head = context.shared(head_sightings)
    if isinstance(head, Unwatched):
        yield NotChecked(f"no answers were compared: {head.reason}")
        return
    if not any(part.scripts for part in head.parts):
        yield NotChecked("no answers were compared: none of the project's code was seen to run")
    if unheard := sorted(context.shared(unrecorded)):
        yield NotChecked(
            f"the calls into {first_few(unheard)} could not be recorded, and count as not run"
        )
    packages = {seen.call.package for seen in head.calls}
    if not packages:
        return
    base = base_calls(impact, packages)
    yield from _uncompared(impact, base, head)
    if suspects := [difference for difference, _ in _usable(impact, base, head)]:
        yield from _outcomes(impact, _confirmed(impact, watch, base, suspects))


def _uncompared(impact: Impact, base: Sequence[Call], head: Sightings) -> Iterator[NotChecked]:
    """For each package, the places of which no call has its like at the base."""
    calls = (seen.call for seen in head.calls)
    keys = compared_keys(base, calls, same_code=not edited_sources(impact.context))
    packages: dict[str, dict[Place, bool]] = defaultdict(dict)
    for seen in head.calls:
        places, place = packages[seen.call.package], head.place_of(seen)
        places[place] = places.get(place, False) or key_of(seen.call) in keys
    for package, places in sorted(packages.items()):
        if not (missed := sorted(place for place, compared in places.items() if not compared)):
            continue
        moves = {impact.moves.imported(place.file, package) for place in missed}
        majors = sorted(str(moved) for moved in moves if moved and moved.is_major)
        is_blind = majors and len(missed) == len(places)
        where = first_few(list(dict.fromkeys(map(_where, missed))))
        yield NotChecked(
            f"no answer of {package} was compared at {where}: "
            "the base's tests made no call with the same arguments and state",
            f"no answer of the major upgrade of {majors[0]} was compared" if is_blind else "",
        )


def _where(place: Place) -> str:
    return f"{place.file}:{place.line}" if place.line else place.file


def _differences(impact: Impact, base: Sequence[Call], head: Sightings) -> list[Difference]:
    versions = [(moved.before, moved.after) for moved in impact.moves.packages]
    calls = (seen.call for seen in head.calls)
    return differences(base, calls, versions, same_code=not edited_sources(impact.context))


def _usable(
    impact: Impact, base: Sequence[Call], head: Sightings
) -> Iterator[tuple[Difference, Seen]]:
    seen = {id(seen.call): seen for seen in head.calls}
    for difference in _differences(impact, base, head):
        if used.may_be_used(difference, seen[id(difference.head)], head, impact.graph):
            yield difference, seen[id(difference.head)]


def _confirmed(
    impact: Impact, watch: Watch, base: list[Call], suspects: list[Difference]
) -> list[_Used]:
    """Each side runs again, in another folder. What does not come out the same is noise."""
    context, sides = impact.context, impact.context.shared(Sides)
    traced = defaultdict(list)
    for difference in dict.fromkeys(suspects):
        path = () if difference.effect else difference.path
        traced[f"{difference.key.package} {difference.key.input}"].append(path)
    head = _traced_run(impact, sides.head, replace(watch, carriers=(), traced=traced))
    found = []
    for difference, seen in _usable(impact, base, head):
        if difference in suspects and not _read_what_changed(context, seen.call):
            readers = used.readers(difference, seen, head, impact.graph) if difference.path else []
            if readers or not difference.path:
                found.append((difference, head.place_of(seen), readers))
    if not found:
        return []
    watch = watch_of(context.shared(base_graph), recorded={call.package for call in base})
    again = _traced_run(impact, sides.base, replace(watch, traced={key: [] for key in traced}))
    steady = _differences(impact, [seen.call for seen in again.calls], head)
    steady = [other for other in steady if not _read_what_changed(context, other.base)]
    return [one for one in found if one[0] in steady]


def _traced_run(impact: Impact, side: Side, watch: Watch) -> Sightings:
    run = run_afresh(side, "traced", keep_going=True, watch=watch)
    return Sightings(run, side.snapshot, impact.uses)


def _read_what_changed(context: GateContext, call: Call) -> bool:
    """Then the patch's own files may be why the answer differs."""
    edited = {change.new for change in context.changes if change.old == change.new}
    listed = {p for c in context.changes if c.old != c.new for p in (c.old, c.new) if p}
    return any(
        file in edited or file.endswith("node_modules") or any(is_within(p, file) for p in listed)
        for file in call.files
    )


def _outcomes(impact: Impact, found: list[_Used]) -> Iterator[Outcome]:
    """One for each place that calls."""
    context, reported = impact.context, set()
    for difference, place, readers in found:
        head = difference.head
        moves = impact.moves.reached(place.file, head.package)
        if place in reported or not moves:
            continue
        own = impact.moves.imported(place.file, head.package)
        if is_adapted(context, [place, *readers], [difference.base.api, head.api]):
            what = f"{wording.function_name(head)} answers otherwise at {_where(place)}"
            yield NotChecked(
                f"{what}, and the patch changes the code there, "
                "so review that it handles the new answer",
                f"{what}, where the patch may or may not handle it",
            )
        else:
            reported.add(place)
            said = wording.message(
                difference, [own] if own else moves, readers, secret_values(context)
            )
            yield Fault(said, place.file, place.line or None)
