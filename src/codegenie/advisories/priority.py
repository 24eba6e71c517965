"""Which finding to look at first."""

from collections.abc import Sequence
from typing import Protocol

from codegenie.advisories.advisory import Severity, names_malware

LIKELY_EPSS = 0.1
"""From this score on, a finding comes before those of any severity that have a lower one."""
_SEVERITIES = ("critical", "high", "unknown", "moderate", "low")
_IMPORTED = (True, None, False)


class Ranked(Protocol):
    """A ScanFinding, or its document."""

    @property
    def advisory(self) -> str: ...
    @property
    def aliases(self) -> Sequence[str]: ...
    @property
    def summary(self) -> str: ...
    @property
    def severity(self) -> Severity: ...
    @property
    def production(self) -> bool: ...
    @property
    def known_exploited(self) -> bool | None: ...
    @property
    def epss(self) -> float | None: ...
    @property
    def imported(self) -> bool | None: ...


def urgency(finding: Ranked) -> tuple[float, ...]:
    """The sort key that puts the worst first. For a group of findings, take the `min`."""
    epss = finding.epss or 0
    return (
        not is_exploited(finding),
        -epss if epss >= LIKELY_EPSS else 0,
        _SEVERITIES.index(finding.severity),
        not finding.production,
        _IMPORTED.index(finding.imported),
        -epss,
    )


def is_exploited(finding: Ranked) -> bool:
    """Malware has no CVE for a catalog to list, but is an attack in itself."""
    names = (finding.advisory, *finding.aliases)
    return bool(finding.known_exploited) or names_malware(names, finding.summary)


def threat_labels(finding: Ranked) -> list[str]:
    """What is known of its exploitation, such as ["known exploited", "EPSS 94%"]."""
    labels = ["known exploited"] if finding.known_exploited else []
    return labels if finding.epss is None else [*labels, f"EPSS {_percent(finding.epss)}"]


def use_labels(finding: Ranked) -> list[str]:
    """How the project uses the package, such as ["development only", "not imported"]."""
    labels = [] if finding.production else ["development only"]
    if finding.imported is None:
        return labels
    return [*labels, "imported" if finding.imported else "not imported"]


def _percent(chance: float) -> str:
    if chance < 0.001:
        return "<0.1%"
    return f"{chance:.1%}" if chance < 0.0995 or chance > 0.99 else f"{chance:.0%}"
