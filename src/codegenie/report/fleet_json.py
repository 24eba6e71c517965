"""The JSON form of a fleet."""

from collections.abc import Iterable, Iterator

from codegenie.report.documents import Versioned, to_json
from codegenie.report.fleet_summary import FleetSummary, Reported


def fleet_json(summary: FleetSummary, repositories: Iterable[Reported]) -> Iterator[str]:
    """A FleetDocument in pieces, since the whole may not fit in memory."""
    yield f'{{\n  "schema_version": {Versioned().schema_version}'
    for name, items in (("repositories", repositories), ("advisories", summary.spreads)):
        yield f',\n  "{name}": ['
        for number, item in enumerate(items):
            yield f"{',' if number else ''}\n    {to_json(item)}"
        yield "\n  ]"
    if summary.left_out:
        yield f',\n  "left_out": {to_json(summary.left_out)}'
    yield "\n}"
