"""Matching a snapshot's dependencies against the advisories."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from codegenie.advisories.advisory import SEVERITIES
from codegenie.advisories.finding import ScanFinding
from codegenie.advisories.settings import Ignore, ScanSettings
from codegenie.advisories.store import AdvisoryStore
from codegenie.errors import CodegenieError
from codegenie.git import Snapshot
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.inventory import Dependency, Inventory
from codegenie.plugins.scopes import provider
from codegenie.scan.result import IgnoredFinding, ScanResult
from codegenie.text import several

# An unknown severity may be the worst, so no filter hides it.
_RANKS: dict[str, int] = {name: rank for rank, name in enumerate((*SEVERITIES, "unknown"))}


@dataclass(frozen=True, kw_only=True)
class ScanFilter:
    severity: str | None = None
    """The lowest that counts."""
    production: bool = False
    packages: Sequence[str] = ()
    advisory_ids: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("packages", "advisory_ids"):
            object.__setattr__(self, name, several(getattr(self, name)))
        if self.severity not in (None, *SEVERITIES):
            raise CodegenieError(
                f"{self.severity!r} is not a severity.", f"These are: {', '.join(SEVERITIES)}."
            )

    def unknown_advisories(self, store: AdvisoryStore) -> list[str]:
        """A note for each. A typo, or data that is too old, must not read as an all-clear."""
        unknown = (name for name in self.advisory_ids if not store.has_name(name))
        return [f"The advisory data has no {name}, so it was not looked for." for name in unknown]

    def keeps(self, finding: ScanFinding) -> bool:
        return (
            _RANKS[finding.severity] >= _RANKS[self.severity or "low"]
            and (finding.production or not self.production)
            and (not self.packages or finding.package in self.packages)
            and (not self.advisory_ids or any(map(finding.is_named, self.advisory_ids)))
        )


def scan_snapshot(
    snapshot: Snapshot,
    store: AdvisoryStore,
    settings: ScanSettings,
    only: ScanFilter | None = None,
    inventory: Inventory | None = None,
) -> ScanResult:
    """`inventory` is the snapshot's, for a caller that has read it already."""
    inventory = inventory or reader_for(snapshot).read(snapshot)
    releases = _releases(inventory)
    found = [finding for release in releases for finding in _findings(release, snapshot, store)]
    kept = list(filter((only or ScanFilter()).keeps, found))
    findings, ignored, notes = [], [], [*store.data.notes, *inventory.notes]
    for finding in kept:
        rule = _ignore_for(finding, settings.ignore)
        if rule and rule.expires >= date.today():
            ignored.append(IgnoredFinding(finding, rule.reason, rule.expires))
            continue
        findings.append(finding)
        if rule:
            notes.append(f"The ignore of {rule.advisory} expired on {rule.expires}.")
    names = {release.package for release in releases}
    absent = [name for name in (only.packages if only else ()) if name not in names]
    notes += [f"No scanned package is called {name}." for name in absent]
    notes += only.unknown_advisories(store) if only else []
    return ScanResult(
        findings=tuple(findings),
        ignored=tuple(ignored),
        filtered=len(found) - len(kept),
        unscanned=inventory.unscanned,
        scanned=len(releases),
        advisories=store.data,
        notes=tuple(dict.fromkeys(notes)),
    )


def _releases(inventory: Inventory) -> list[Dependency]:
    """For each release, the copy that matters most."""
    copies: dict[tuple[str, str], list[Dependency]] = {}
    for dependency in inventory.dependencies:
        copies.setdefault((dependency.package, dependency.version), []).append(dependency)
    return [
        replace(
            min(group, key=lambda d: (not d.production, not d.dependents, d.bundled, len(d.via))),
            bundled=all(copy.bundled for copy in group),
        )
        for _, group in sorted(copies.items())
    ]


def _findings(
    release: Dependency, snapshot: Snapshot, store: AdvisoryStore
) -> Iterator[ScanFinding]:
    for advisory in store.affecting(release.package, release.version):
        yield ScanFinding(
            package=release.package,
            version=release.version,
            advisory=advisory.id,
            aliases=advisory.aliases,
            summary=advisory.summary,
            details=advisory.details,
            severity=advisory.severity,
            fixed_version=advisory.fixed_after(release.version),
            production=release.production,
            bundled=release.bundled,
            workspace=release.workspace,
            via=release.via,
            path=snapshot.repository_path(release.path),
            line=release.line,
        )


def _ignore_for(finding: ScanFinding, rules: Sequence[Ignore]) -> Ignore | None:
    fitting = (
        rule
        for rule in rules
        if finding.is_named(rule.advisory) and rule.package in (None, finding.package)
    )
    return max(fitting, key=lambda rule: rule.expires, default=None)


def reader_for(snapshot: Snapshot) -> InventoryReader:
    return provider(InventoryReader, snapshot)
