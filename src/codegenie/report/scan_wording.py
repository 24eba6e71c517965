"""Sentences about findings and advisory data that scans and fixes share."""

from datetime import UTC, datetime

from codegenie.advisories.store import AdvisoryData
from codegenie.fix.result import FixResult
from codegenie.scan.result import ScanResult
from codegenie.text import one_line, plural

WORST_FIRST = ("critical", "high", "unknown", "moderate", "low")


def asides(result: ScanResult | FixResult) -> list[str]:
    """What was ignored or not scanned, and the notes."""
    return [
        *(
            f"Ignored until {rule.expires}: {rule.finding.advisory} in {rule.finding.package}@"
            f"{rule.finding.version}: {rule.reason}"
            for rule in result.ignored
        ),
        *(f"Not scanned: {gap.package}: {gap.reason}" for gap in result.unscanned),
        *(f"Note: {note}" for note in result.notes),
    ]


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
