"""What the reports of a scan say in the same words."""

from collections import Counter
from collections.abc import Sequence

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.feeds import FeedData
from codegenie.report.wording import WORST_FIRST
from codegenie.scan.result import ScanResult


def tally(findings: Sequence[ScanFinding]) -> str:
    """Such as "2 high, 1 low; 1 known exploited"."""
    counts: Counter[str] = Counter(finding.severity for finding in findings)
    text = ", ".join(f"{counts[name]} {name}" for name in WORST_FIRST if name in counts)
    exploited = sum(bool(finding.known_exploited) for finding in findings)
    return f"{text}; {exploited} known exploited" if exploited else text


def exploit_sources(result: ScanResult) -> list[str]:
    """A finding with no label must not be taken for one that nobody exploits."""
    kev, epss = result.advisories.kev, result.advisories.epss
    if not (kev or epss):
        return ["Exploitation: not checked; see --kev and --epss"] if result.findings else []
    return [f"Exploitation: {_edition('CISA KEV', kev)}, {_edition('EPSS', epss)}"]


def _edition(title: str, feed: FeedData | None) -> str:
    return f"{title} of {feed.published or 'an unknown date'}" if feed else f"{title} not checked"
