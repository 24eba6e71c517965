"""The project uses a package without declaring it, and what brought it in no longer does."""

from collections.abc import Iterator

from codegenie_node.impact.change import Impact
from codegenie_node.impact.loading.breaks import faults_of
from codegenie_node.impact.loading.survey import Survey
from codegenie_node.impact.moved import production_keys
from codegenie_node.impact.outcome import Fault, Outcome
from codegenie_node.project.paths import join
from codegenie_node.project.tsconfig.load import leaves
from codegenie_node.project.walk import reach
from codegenie_node.source.syntax import resolve_file


def check(impact: Impact) -> Iterator[Outcome]:
    yield from faults_of(impact.context, "package-left")
    yield from _left_production(impact, impact.context.shared(Survey))


def _left_production(impact: Impact, survey: Survey) -> Iterator[Fault]:
    """It is still installed here, but only for the sake of a development tool."""
    moves = impact.moves
    imports = [u for u in survey.tries if u.role == "import"]
    undeclared = [u for u in imports if moves.is_undeclared(u.path, u.chain.package)]
    if not undeclared:
        return
    before = {(p := moves.base.packages[key]).name: p for key in production_keys(moves.base)}
    after = {moves.head.packages[key].name for key in moves.production}
    for use in undeclared:
        name, task = use.chain.package, survey.tries[use]
        if name not in before or name in after or survey.head[task].status != "ok":
            continue
        if not survey.modules.is_bundled(use.path) and use.path in _shipped(survey, use.path):
            what = (
                "no manifest declares it. The base installs it for production, "
                "and the head only for development"
            )
            yield Fault(f"{name} {before[name].version} → none: {what}", use.path, use.line)


def _shipped(survey: Survey, path: str) -> set[str]:
    """The files that the entry points of this one's package lead to."""
    graph, manifest = survey.impact.graph, survey.modules.manifest_of(path)
    named = leaves([manifest.data.get(key) for key in ("main", "bin", "exports")])
    entries = [*named, *manifest.scripts.get("start", "").split(), "index"]
    files = (join(manifest.folder, entry) for entry in entries)
    starts = (survey.modules.sources.get(f) or resolve_file(f, graph.files) for f in files)
    return reach(filter(None, starts), lambda file: graph.imported.get(file, ()))
