"""Sentences about a gate run, findings and advisory data that every format shares."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import groupby

from codegenie.advisories.store import AdvisoryData
from codegenie.fix.result import FixResult
from codegenie.gate.result import VerifyResult
from codegenie.plugins.context import Inferred
from codegenie.plugins.inventory import Unchecked
from codegenie.report.documents.scan import UncheckedDocument
from codegenie.scan.result import NEVER, IgnoredFinding, ScanResult
from codegenie.text import first_few, one_line, plural
from codegenie.trust import Finding

WORST_FIRST = ("critical", "high", "unknown", "moderate", "low")
_SHOWN = 3


def headline(result: VerifyResult) -> str:
    """Why the verdict is what it is."""
    for status, template in (("failed", "{} failed"), ("degraded", "{} could not be checked")):
        if kinds := [r.kind for r in result.signals if r.signal.status == status]:
            return template.format(", ".join(kinds))
    if result.passed:
        return f"{result.confidence} confidence, as {one_line(result.confidence_reason)}"
    if result.min_confidence:
        short_of = f"{result.confidence} confidence is less than {result.min_confidence}"
        return f"{short_of}, as {one_line(result.confidence_reason)}"
    if lacking := [p.folder for p in result.projects if p.verdict == "inconclusive"]:
        return f"nothing ran that could show that {one_line(first_few(lacking))} works"
    return "nothing ran that could show that the code works"


def all_findings(result: VerifyResult) -> list[Finding]:
    return [finding for check in result.signals for finding in check.signal.findings]


def short(label: str) -> str:
    """A commit id's first digits. Any other label stays whole."""
    return label[:10] if re.fullmatch(r"[0-9a-f]{40,64}", label) else label


def place(finding: Finding) -> str:
    """As much of `path:line:column` as it has."""
    parts = (finding.path, finding.line, finding.column) if finding.path else ()
    return ":".join(str(part) for part in parts if part)


def conditions(result: VerifyResult) -> list[str]:
    """All that a person chose or must know, one to a line."""
    settings = result.settings.items()
    return [
        *(f"Setting: {key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings),
        *(
            f"From {source}: {', '.join(map(_assignment, found))}"
            for source, found in groupby(result.inferred, lambda found: found.source)
        ),
        *([f"Waived: {', '.join(result.waived)}"] if result.waived else []),
        *(f"Note: {note}" for note in result.notes),
    ]


def _assignment(found: Inferred) -> str:
    return f"{found.setting} = {json.dumps(found.value, ensure_ascii=False)}"


def asides(result: ScanResult | FixResult) -> list[str]:
    """What was ignored or not scanned, and the notes."""
    lacking = {gap.package for gap in result.unchecked}
    return [
        *(
            f"Ignored{until(rule)}: {rule.finding.advisory} in {rule.finding.package}@"
            f"{rule.finding.version}: {rule.reason}"
            for rule in result.ignored
        ),
        *(
            f"Not scanned: {gap.package}: {gap.reason}"
            for gap in result.unscanned
            if gap.package not in lacking
        ),
        *(f"Note: {note}" for note in result.notes),
    ]


def filtered_lines(result: ScanResult | FixResult) -> list[str]:
    return [f"Filters left out {plural(result.filtered, 'finding')}."] if result.filtered else []


def until(rule: IgnoredFinding) -> str:
    return "" if rule.expires == NEVER else f" until {rule.expires}"


def unchecked_lines(gaps: Iterable[Unchecked | UncheckedDocument]) -> list[str]:
    """One for each file, with its first few problems and the remedy."""
    by_path: dict[str, list[Unchecked | UncheckedDocument]] = {}
    for gap in gaps:
        by_path.setdefault(gap.path, []).append(gap)
    lines = []
    for path, own in by_path.items():
        more = f" There are {len(own) - _SHOWN:,} more like that." if len(own) > _SHOWN else ""
        problems = " ".join(gap.problem for gap in own[:_SHOWN]) + more
        place = "the project's folder" if path == "." else path
        lines.append(one_line(f"Could not check {place}: {problems} {own[0].remedy}", 1000))
    return lines


def sources_of(result: ScanResult) -> list[str]:
    """What was read, and what it was checked against."""
    read = [f"Lockfiles: {one_line(first_few(result.lockfiles, 30), 3000)}"]
    return [*(read if result.lockfiles else []), data_age(result.advisories)]


def data_age(data: AdvisoryData) -> str:
    parts = [f"{data.records:,} in {one_line(data.source)}"]
    if data.newest:
        parts.append(f"the newest from {data.newest:%Y-%m-%d} ({_ago(data.newest)})")
    if data.checked:
        parts.append(f"updated {_ago(data.checked)}")
    return f"Advisories: {', '.join(parts)}"


def _ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{plural(int(seconds // length), unit)} ago"
    return "just now"
