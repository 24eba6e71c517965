"""What OpenVEX and CycloneDX both say: each advisory's standing in each project."""

import hashlib
import json
import os
import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.purl import Purl, purl_of
from codegenie.advisories.vex import Statement, Status
from codegenie.errors import CodegenieError
from codegenie.fix.result import FixResult
from codegenie.report.wording import filtered_lines, unchecked_lines, until
from codegenie.scan.graph import Graph
from codegenie.scan.result import ScanResult
from codegenie.text import first_few, one_line

Result = ScanResult | FixResult


@dataclass(frozen=True)
class Standing:
    finding: ScanFinding
    graph: Graph
    releases: tuple[Purl, ...]
    """The installed ones that it is about."""
    status: Status
    detail: str
    statement: Statement | None = None
    """A person's, which it repeats."""


def standings(result: Result) -> Iterator[Standing]:
    """Only a person's own statement ever makes one `not_affected`."""
    left = (
        [(finding, _advice(finding)) for finding in result.findings]
        if isinstance(result, ScanResult)
        else [(one.finding, f"{_advice(one.finding)} {one.message}") for one in result.remaining]
    )

    def standing(
        finding: ScanFinding, status: Status, detail: str, statement: Statement | None = None
    ) -> Standing:
        release = purl_of(finding.ecosystem, finding.package, finding.version)
        graph = _graph_of(finding, result)
        return Standing(finding, graph, (release,), status, one_line(detail, 2000), statement)

    for finding, advice in left:
        yield standing(finding, "affected", advice)
    for rule in result.ignored:
        if rule.statement:
            yield standing(rule.finding, rule.statement.status, rule.reason, rule.statement)
        else:
            detail = f"Ignored{until(rule)}: {rule.reason}"
            yield standing(rule.finding, "under_investigation", detail)
    if isinstance(result, FixResult):
        still = [*(finding for finding, _ in left), *(rule.finding for rule in result.ignored)]
        yield from _fixed(result, {(one.path, one.package, one.advisory) for one in still})


def _fixed(result: FixResult, still: set[tuple[str, str, str]]) -> Iterator[Standing]:
    """It names the new versions, so that it excuses nothing on a branch that has the old ones."""
    fixed = defaultdict(list)
    for finding in result.fixed:
        fixed[finding.path, finding.package, finding.advisory].append(finding)
    moves = [move for upgrade in result.upgrades for move in upgrade.moves]
    for flaw, findings in fixed.items():
        first, old = findings[0], sorted({finding.version for finding in findings})
        graph = _graph_of(first, result)
        # A filter may hide a copy that stayed, so only those that were moved to are vouched for.
        new = {move.new for move in moves if move.package == first.package and move.old in old}
        now = {
            graph.purl(one)
            for one in graph.components.values()
            if one.name == first.package and one.version in new
        }
        if now and flaw not in still:
            detail = f"Upgraded from {', '.join(old)}, in commit {result.commit}."
            stale = [bundle.path for bundle in result.bundles if bundle.may_ship(first.package)]
            detail += f" The old code may still be in {first_few(stale)}." if stale else ""
            status: Status = "under_investigation" if stale else "fixed"
            yield Standing(first, graph, tuple(sorted(now)), status, one_line(detail))


def _graph_of(finding: ScanFinding, result: Result) -> Graph:
    """A project with no lockfile has its findings in its manifests."""
    own = [graph for graph in result.graphs if graph.ecosystem == finding.ecosystem]
    around = [graph for graph in own if f"/{finding.path}".startswith(f"/{graph.folder}")]
    return max(around or own, key=lambda graph: (graph.path == finding.path, len(graph.folder)))


def _advice(finding: ScanFinding) -> str:
    if finding.fixed_version:
        return f"Upgrade {finding.package} to {finding.fixed_version} or later."
    return f"The advisory names no fix. Replace or remove {finding.package}."


def gaps(result: Result) -> list[str]:
    """Why the list of findings may not be whole."""
    return [*unchecked_lines(result.unchecked), *filtered_lines(result)]


def timestamp() -> str:
    """Now, or SOURCE_DATE_EPOCH, with which builds ask for the same bytes each time."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise CodegenieError("SOURCE_DATE_EPOCH is not a number of seconds since 1970.") from None
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def urn_of(content: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    return uuid.uuid5(uuid.NAMESPACE_URL, digest).urn
