"""A scan or a fix as OpenVEX 0.2.0."""

import json
from importlib.metadata import version
from typing import Any

from codegenie.advisories.vex import CONTEXT
from codegenie.report.exchange import Result, Standing, standings, timestamp, urn_of
from codegenie.text import one_line

# Readers let the later of two statements win, and two lockfiles can disagree on one release.
_ORDER = ("fixed", "not_affected", "under_investigation", "affected")


def openvex(result: Result) -> dict[str, Any]:
    ordered = sorted(standings(result), key=lambda standing: _ORDER.index(standing.status))
    statements = {json.dumps(one): one for one in map(_statement, ordered)}
    content = {
        "author": "codegenie",
        "timestamp": timestamp(),
        "version": 1,
        "tooling": f"codegenie {version('codegenie')}",
        "statements": list(statements.values()),
    }
    return {"@context": CONTEXT, "@id": urn_of(content), **content}


def _statement(standing: Standing) -> dict[str, Any]:
    finding, graph, given = standing.finding, standing.graph, standing.statement
    vulnerability = {
        "name": one_line(finding.advisory),
        "description": one_line(finding.summary, 1000),
        "aliases": list(dict.fromkeys(map(one_line, finding.aliases))),
    }
    parts = [{"@id": str(release)} for release in standing.releases]
    statement = {
        "vulnerability": {key: value for key, value in vulnerability.items() if value},
        "products": [{"@id": str(graph.purl(graph.root)), "subcomponents": parts}],
        "status": standing.status,
        "action_statement" if standing.status == "affected" else "status_notes": standing.detail,
        # With today's date, a copy would overrule what its author has said since.
        "timestamp": given and given.made.isoformat(),
        "justification": given and given.justification,
        "impact_statement": given and one_line(given.impact, 2000),
    }
    return {key: value for key, value in statement.items() if value}
