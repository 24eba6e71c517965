"""One advisory, as it bears on a package, and on a release that a project depends on."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from codegenie.advisories.ranges import Ecosystem, Interval

Severity = Literal["low", "moderate", "high", "critical", "unknown"]
SEVERITIES: tuple[Severity, ...] = ("low", "moderate", "high", "critical")
# GitHub's own records of malware have ordinary ids. Many other titles speak of malicious input.
_MALWARE = re.compile(
    r"\bmalware\b|(^|embedded )malicious (npm )?(package|code|versions?) ?(in\b|of\b|:|$)", re.I
)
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


def is_malware(flaw: "Advisory | ScanFinding") -> bool:
    own = flaw.advisory if isinstance(flaw, ScanFinding) else flaw.id
    return names_malware((own, *flaw.aliases), flaw.summary)


def names_malware(ids: Iterable[str], summary: str) -> bool:
    return any(name.startswith("MAL-") for name in ids) or _MALWARE.search(summary) is not None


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


@dataclass(frozen=True, kw_only=True)
class ScanFinding:
    """One advisory on one release, however many copies of it the project has."""

    package: str
    version: str
    advisory: str
    aliases: tuple[str, ...]
    summary: str
    details: str = ""
    """The start of the advisory's own text, in Markdown."""
    severity: Severity
    fixed_version: str | None
    """As the advisory names it."""
    production: bool
    bundled: bool
    """Whether every copy comes inside another package."""
    workspace: str
    via: tuple[str, ...]
    """A shortest chain to it, as `name@version`, from a direct dependency. Empty if it is one."""
    path: str
    """The lockfile, from the repository's root."""
    line: int | None
    ecosystem: str = ""
    # These change from day to day, or with the code, while the finding stays the same one.
    known_exploited: bool | None = field(default=None, compare=False)
    """Whether CISA's KEV catalog lists one of its CVEs. None if there was no catalog."""
    epss: float | None = field(default=None, compare=False)
    """The chance, from 0 to 1, that it is exploited within 30 days. None if it has no score."""
    imported: bool | None = field(default=None, compare=False)
    """Whether the project's own code imports the package. None where that can't be told."""

    def is_named(self, name: str) -> bool:
        return name.lower() in (known.lower() for known in (self.advisory, *self.aliases))
