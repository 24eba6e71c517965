"""The lists of CVEs that say what attackers exploit: CISA's KEV catalog, and FIRST's EPSS."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FeedData:
    """Which edition of a feed a result was ranked by."""

    source: str
    records: int
    published: str | None
    """The day that it names, as 2025-01-31."""
