"""One advisory, as it bears on one package."""

from dataclasses import dataclass
from typing import Literal

from codegenie.advisories.ecosystem import Ecosystem
from codegenie.advisories.ranges import Interval

Severity = Literal["low", "moderate", "high", "critical", "unknown"]
SEVERITIES: tuple[Severity, ...] = ("low", "moderate", "high", "critical")
_LABELS: dict[str, Severity] = {"none": "low", "medium": "moderate", **{s: s for s in SEVERITIES}}


@dataclass(frozen=True, kw_only=True)
class Advisory:
    id: str
    ecosystem: Ecosystem
    aliases: tuple[str, ...]
    summary: str
    details: str = ""
    severity: Severity
    intervals: tuple[Interval, ...]

    def affects(self, version: str) -> bool:
        """What is no version can't be shown to be safe, so it counts as affected."""
        parsed = self.ecosystem.position(version)
        return parsed is None or any(interval.holds(parsed) for interval in self.intervals)

    def fixed_after(self, version: str) -> str | None:
        """The first fix above `version` that the record names. It may never have been published."""
        parsed = self.ecosystem.position(version)
        fixes = [
            (interval.end, interval.fixed)
            for interval in self.intervals
            if interval.fixed and interval.end and parsed and interval.end > parsed
        ]
        return next((fix for _, fix in sorted(fixes) if not self.affects(fix)), None)


def severity_of(advisory_id: str, label: str, vector: str) -> Severity:
    """The database's own rating, or else that of the CVSS vector. Malware is critical."""
    if advisory_id.startswith("MAL-"):
        return "critical"
    return _LABELS.get(label.lower()) or _LABELS.get(_rating(vector).lower(), "unknown")


def _rating(vector: str) -> str:
    if not vector:
        return ""
    from cvss import CVSS2, CVSS3, CVSS4, CVSSError

    scheme = {"CVSS:4": CVSS4, "CVSS:3": CVSS3}.get(vector[:6], CVSS2)
    try:
        return str(scheme(vector).severities()[0])
    except CVSSError:
        return ""
