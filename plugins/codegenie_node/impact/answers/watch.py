"""What the run of the tests is to observe for an upgrade, and what it saw at the head."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from codegenie import GateContext
from codegenie_node.impact.answers.sightings import Sightings
from codegenie_node.impact.change import Impact, impact_of
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import is_test_path, is_tool_config
from codegenie_node.settings import TestsSettings, UpgradeSettings
from codegenie_node.source.graph import ImportGraph
from codegenie_node.testrun.instrument import Watch
from codegenie_node.testrun.selection import test_scripts
from codegenie_node.testrun.shared import SuiteRuns

_CALLED_CAPITAL = re.compile(r"(?<![\w$<])([A-Z][\w$]*)(?=[(.`]|<[^<>()]*>\(|\s+as\s)")


def watch_the_tests(context: GateContext) -> Watch | None:
    """Ask for it as `context.shared(watch_the_tests)`, before the tests run."""
    impact = context.shared(impact_of) if context.settings[UpgradeSettings].enabled else None
    if impact is None or not impact.moves.packages:
        return None
    imports = [
        (path, name) for path, name in own_imports(impact) if impact.moves.reached(path, name)
    ]
    carriers = {
        name
        for path, name in imports
        if any(not impact.sites(moved) for moved in impact.moves.reached(path, name))
    }
    declared = {edge.name for edges in impact.moves.head.importers.values() for edge in edges}
    watch = watch_of(
        impact.graph,
        recorded={name for _, name in imports},
        followed=declared | {moved.name for moved in impact.moves.packages},
        carriers=carriers,
    )
    context.shared(SuiteRuns).watch = watch
    return watch


def own_imports(impact: Impact) -> list[tuple[str, str]]:
    """Each file that is neither a test nor a tool's settings, with each package that it imports."""
    return [
        (path, name)
        for path, names in sorted(impact.graph.packages.items())
        if not is_test_path(path) and not is_tool_config(path)
        for name in sorted(names)
    ]


def watch_of(
    graph: ImportGraph,
    *,
    recorded: Collection[str],
    followed: Collection[str] = (),
    carriers: Collection[str] = (),
) -> Watch:
    texts = {path: graph.snapshot.text(path) for path in graph.packages if recorded}
    is_module = any(m.data.get("type") == "module" for m in manifests(graph.snapshot))
    imports = any(
        p.endswith((".mjs", ".mts")) or "import(" in text
        for p, text in texts.items()
        if not is_tool_config(p)
    )
    return Watch(
        recorded=sorted(recorded),
        followed=sorted({*recorded, *followed}),
        carriers=sorted(carriers),
        capitals=sorted(
            {name for text in texts.values() for name in _CALLED_CAPITAL.findall(text)}
        ),
        modules=bool(recorded) and (is_module or imports),
    )


@dataclass(frozen=True)
class Unwatched:
    reason: str


def head_sightings(context: GateContext) -> Sightings | Unwatched:
    """Ask for it as `context.shared(head_sightings)`, once a package is known to move."""
    impact, runs = context.shared(impact_of), context.shared(SuiteRuns)
    if not (
        impact and context.settings[TestsSettings].enabled and test_scripts(context, context.head)
    ):
        return Unwatched("no tests ran")
    context.shared(watch_the_tests)
    try:
        if runs.upset:
            return Unwatched(
                "the tests went otherwise while they were watched, so they ran again without"
            )
    except StepFailed as failure:
        return Unwatched(f"no tests ran, as {failure.summary}")
    if "bun:test" in runs.first.runners:
        return Unwatched("Bun runs the tests, and only Node can be watched")
    return Sightings(runs.first, context.head, impact.uses)


def unrecorded(context: GateContext) -> set[str]:
    """Ask for it as `context.shared(unrecorded)`: the packages whose calls all went unheard."""
    impact, head = context.shared(impact_of), context.shared(head_sightings)
    if impact is None or isinstance(head, Unwatched):
        return set()
    heard = {seen.call.package for seen in head.calls}
    return {
        use.chain.package
        for use in impact.uses
        if use.role == "call"
        and use.chain.package not in heard
        and not is_tool_config(use.path)
        and impact.moves.reached(use.chain.origin, use.chain.package)
        and head.ran(use.path, use.line, use.column, use)
    }
