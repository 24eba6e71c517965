"""Results as SARIF 2.1.0, in the form that GitHub's code scanning takes."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.priority import threat_labels, use_labels
from codegenie.gate.result import VerifyResult
from codegenie.report.scan_markdown import advisory_url, worst_first
from codegenie.report.wording import conditions, headline, unchecked_lines
from codegenie.scan.result import ScanResult
from codegenie.text import one_line, printable

SCHEMA_VERSION = 1
MAX_RESULTS = 25_000
"""GitHub refuses a run with more."""
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# GitHub wants a score, and turns it back into the severity whose band holds it.
_SCORES = {"critical": "9.5", "high": "8.0", "moderate": "5.5", "low": "2.0"}
_LEVELS = {"moderate": "warning", "low": "note"}


@dataclass(frozen=True, kw_only=True)
class _Result:
    rule: str
    title: str
    help: str
    level: str
    message: str
    identity: tuple[str, ...]
    """What stays the same when lines move."""
    path: str | None = None
    line: int | None = None
    column: int | None = None
    suppressed: str | None = None
    rule_extras: Mapping[str, Any] = field(default_factory=dict)
    properties: Mapping[str, Any] = field(default_factory=dict)


def verify_sarif(result: VerifyResult) -> dict[str, Any]:
    # With no results and a successful run, a reader would take an inconclusive gate for a pass.
    problems = [
        f"{check.kind} could not be checked: {check.signal.summary}"
        for check in result.signals
        if check.signal.status == "degraded"
    ] or ([headline(result)] if result.verdict == "inconclusive" else [])
    facts = {"verdict": result.verdict, "base": result.base, "head": result.head}
    facts |= {"confidence": result.confidence}
    return _log(_gate_results(result), problems, conditions(result), facts | {"jail": result.jail})


def scan_sarif(result: ScanResult) -> dict[str, Any]:
    results = [
        *map(_vulnerability, worst_first(result)),
        *(_vulnerability(ignored.finding, ignored.reason) for ignored in result.ignored),
    ]
    notes = [f"Not scanned: {gap.package}: {gap.reason}" for gap in result.unscanned]
    facts = {"scanned": result.scanned, "lockfiles": list(result.lockfiles)}
    return _log(results, unchecked_lines(result.unchecked), [*notes, *result.notes], facts)


def _gate_results(result: VerifyResult) -> Iterator[_Result]:
    for check in result.signals:
        signal = check.signal
        advice = signal.remedy or f"See the report of the {check.kind} signal."
        level = "error" if signal.status == "failed" else "warning"
        for finding in signal.findings:
            first_line = finding.message.partition("\n")[0]
            yield _Result(
                rule=f"{check.kind}/{finding.rule}",
                title=f"{check.kind}: {finding.rule}",
                help=advice,
                level=level,
                message=finding.message or finding.rule,
                identity=(re.sub(r"\b\d+\b", "", first_line), one_line(finding.source or "")),
                path=finding.path,
                line=finding.line,
                column=finding.column,
                suppressed="Waived with --waive." if finding.waived else None,
            )
        if signal.status == "failed" and not signal.findings:
            title = f"{check.kind} failed"
            message = signal.summary or title
            yield _Result(
                rule=check.kind, title=title, help=advice, level=level, message=message, identity=()
            )


def _vulnerability(finding: ScanFinding, ignored_because: str | None = None) -> _Result:
    via = f" (via {' > '.join(finding.via)})" if finding.via else ""
    fix = f"It is fixed in {finding.fixed_version}." if finding.fixed_version else "It has no fix."
    score = {"security-severity": _SCORES[finding.severity]} if finding.severity in _SCORES else {}
    url = advisory_url(finding.advisory)
    labels = ", ".join([*threat_labels(finding), *use_labels(finding)])
    fix += f" {labels[0].upper()}{labels[1:]}." if labels else ""
    tags = ["security", *(["known-exploited"] if finding.known_exploited else [])]
    names = ("known_exploited", "epss", "production", "imported")
    return _Result(
        rule=finding.advisory,
        title=finding.summary or finding.advisory,
        help="Run `codegenie fix`, or move to a version that the advisory does not affect.",
        level="error" if finding.known_exploited else _LEVELS.get(finding.severity, "error"),
        message=f"{finding.package}@{finding.version}{via} has {finding.advisory}. {fix}",
        identity=(finding.package, finding.version),
        path=finding.path,
        line=finding.line,
        suppressed=ignored_because,
        properties={name: fact for name in names if (fact := getattr(finding, name)) is not None},
        rule_extras={"properties": {"tags": tags, **score}} | ({"helpUri": url} if url else {}),
    )


def _log(
    found: Iterable[_Result], problems: list[str], notes: list[str], facts: Mapping[str, Any]
) -> dict[str, Any]:
    results = list(found)
    if len(results) > MAX_RESULTS:
        notes = [*notes, f"{len(results) - MAX_RESULTS} more results were left out."]
        del results[MAX_RESULTS:]
    rules = {one_line(result.rule, 255): _rule(result) for result in results}
    seen: Counter[str] = Counter()
    notifications = [
        {"level": level, "message": _message(text)}
        for level, texts in (("error", problems), ("note", notes))
        for text in texts
    ]
    driver = {"name": "codegenie", "version": version("codegenie"), "rules": list(rules.values())}
    invocation = {"executionSuccessful": not problems, "toolExecutionNotifications": notifications}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "utf16CodeUnits",
        "results": [_result(result, seen) for result in results],
        "properties": {"schema_version": SCHEMA_VERSION, **facts},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(result: _Result) -> dict[str, Any]:
    title = _message(one_line(result.title, 400))
    return {
        "id": one_line(result.rule, 255),
        "shortDescription": title,
        "fullDescription": title,
        "help": _message(result.help),
        **result.rule_extras,
    }


def _result(result: _Result, seen: Counter[str]) -> dict[str, Any]:
    identity = json.dumps([result.rule, result.path, *result.identity])
    digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
    seen[digest] += 1
    # GitHub refuses a result with no location, so one without a file gets the repository's root.
    uri = quote(os.fsencode(result.path or "."))
    line, column = (result.line, result.column) if result.path else (None, None)
    region = {"startLine": line or 1} | ({"startColumn": column} if line and column else {})
    document: dict[str, Any] = {
        "ruleId": one_line(result.rule, 255),
        "level": result.level,
        "message": _message(result.message),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        # GitHub's upload adds `primaryLocationLineHash`, and warns of one that is not its own.
        "partialFingerprints": {"codegenie/v1": f"{digest}:{seen[digest]}"},
    }
    if result.properties:
        document["properties"] = dict(result.properties)
    if result.suppressed is not None:
        reason = one_line(result.suppressed, 1000)
        document["suppressions"] = [{"kind": "external", "justification": reason}]
    return document


def _message(text: str) -> dict[str, str]:
    """Even in plain text, SARIF reads `[words](address)` as a link and `{0}` as a placeholder."""
    plain = printable(text[:2000]).replace("](", "] (")
    return {"text": re.sub(r"\{(\d+)\}", r"{{\1}}", plain)}
