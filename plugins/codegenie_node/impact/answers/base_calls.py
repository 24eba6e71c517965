"""The base's answers, which are kept for each package so that its tests need not run again."""

from collections.abc import Collection
from contextlib import suppress

import msgspec

from codegenie import GateContext
from codegenie.ext import cache_key, load_bytes, store_bytes
from codegenie_node.impact.answers.redaction import secret_values
from codegenie_node.impact.answers.sightings import Sightings
from codegenie_node.impact.answers.watch import watch_of
from codegenie_node.impact.change import Impact
from codegenie_node.runtime.side import Sides
from codegenie_node.source.graph import ImportGraph
from codegenie_node.testrun.instrument import WATCHER
from codegenie_node.testrun.observed import Call
from codegenie_node.testrun.shared import SuiteRuns

_GROUP = "answers"


def base_graph(context: GateContext) -> ImportGraph:
    """Ask for it as `context.shared(base_graph)`."""
    return ImportGraph(context.base)


def base_calls(impact: Impact, packages: Collection[str]) -> list[Call]:
    """Raises StepFailed."""
    context, inputs = impact.context, _inputs(impact)
    keys = {package: cache_key(inputs, package) for package in packages}
    with suppress(msgspec.DecodeError):
        stored = (load_bytes(_GROUP, key) for key in keys.values())
        return [call for data in stored for call in msgspec.json.decode(data, type=list[Call])]
    watch = watch_of(context.shared(base_graph), recorded=packages)
    run = context.shared(SuiteRuns).watch_the_base(watch)
    calls = [seen.call for seen in Sightings(run, context.base).calls]
    # A run that was cut short, or that has met a flaky test, must not stand for all later ones.
    expected = len(context.shared(SuiteRuns).first.failed)
    if run.complete and not run.troubled and len(run.failed) <= expected:
        for package, key in keys.items():
            data = msgspec.json.encode([call for call in calls if call.package == package])
            if not any(value.encode() in data for value in secret_values(context)):
                store_bytes(_GROUP, key, data)
    return calls


def _inputs(impact: Impact) -> str:
    context = impact.context
    node = context.shared(Sides).head.downloaded.toolchain.node.resolve()
    return cache_key(
        context.base.tree_id,
        context.base.repository_path(""),
        sorted(map(str, impact.moves.base.packages.values())),
        context.settings.key,
        [str(node), node.stat().st_size],
        [path.read_text() for path in sorted(WATCHER.glob("*.cjs"))],
    )
