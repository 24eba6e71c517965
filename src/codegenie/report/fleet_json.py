"""The JSON form of a fleet. It is a contract: fields may be added, never changed."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import fields

from codegenie.report.fleet_summary import Entry, FleetSummary

SCHEMA_VERSION = 1


def fleet_json(summary: FleetSummary, entries: Iterable[Entry]) -> Iterator[str]:
    """The document in pieces, since the whole may not fit in memory."""
    yield f'{{\n  "schema_version": {SCHEMA_VERSION},\n  "repositories": '
    yield from _array(entries)
    yield ',\n  "advisories": '
    yield from _array(
        {f.name: getattr(one, f.name) for f in fields(one)} for one in summary.spreads
    )
    yield "\n}"


def _array(items: Iterable[Entry]) -> Iterator[str]:
    yield "["
    for number, item in enumerate(items):
        yield f"{',' if number else ''}\n    {json.dumps(item)}"
    yield "\n  ]"
