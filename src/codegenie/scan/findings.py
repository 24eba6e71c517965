"""Matching a snapshot's dependencies against the advisories."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from codegenie.advisories.advisory import SEVERITIES, ScanFinding
from codegenie.advisories.settings import Ignore, ScanSettings
from codegenie.advisories.store import AdvisoryData, AdvisoryStore, AdvisoryStores
from codegenie.errors import CodegenieError
from codegenie.git import Snapshot
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.inventory import Dependency, Inventory
from codegenie.plugins.scopes import projects_at, provider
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

    def unknown_advisories(self, stores: Collection[AdvisoryStore]) -> list[str]:
        """A note for each. A typo, or data that is too old, must not read as an all-clear."""
        unknown = [name for name in self.advisory_ids if not any(s.has_name(name) for s in stores)]
        return [f"The advisory data has no {name}, so it was not looked for." for name in unknown]

    def keeps(self, finding: ScanFinding) -> bool:
        return (
            _RANKS[finding.severity] >= _RANKS[self.severity or "low"]
            and (finding.production or not self.production)
            and (not self.packages or finding.package in self.packages)
            and (not self.advisory_ids or any(map(finding.is_named, self.advisory_ids)))
        )


_EVERYTHING = ScanFilter()


def readers_for(snapshot: Snapshot) -> list[InventoryReader]:
    """One for each project at `snapshot` that has any. Raises CodegenieError if none has."""
    readers = [project.reader for project in projects_at(snapshot) if project.reader]
    return readers or [provider(InventoryReader, snapshot)]


def scan_snapshot(
    snapshot: Snapshot,
    stores: AdvisoryStores,
    settings: ScanSettings,
    only: ScanFilter = _EVERYTHING,
) -> ScanResult:
    """The findings of every project at `snapshot`."""
    # The files come first, so that a bad one doesn't wait for a download.
    inventories = {reader.ecosystem: reader.read(snapshot) for reader in readers_for(snapshot)}
    matched = {stores[ecosystem]: inventory for ecosystem, inventory in inventories.items()}
    result = scan_inventories(snapshot, matched, settings, only)
    unread = [
        f"The {project.language} project was not scanned: no plugin lists its dependencies."
        for project in projects_at(snapshot)
        if not project.reader
    ]
    return replace(result, notes=(*result.notes, *unread))


def scan_inventories(
    snapshot: Snapshot,
    inventories: Mapping[AdvisoryStore, Inventory],
    settings: ScanSettings,
    only: ScanFilter = _EVERYTHING,
) -> ScanResult:
    """The findings of each of the snapshot's inventories, in the store of its ecosystem."""
    releases = [
        (release, store) for store, own in inventories.items() for release in _releases(own)
    ]
    found = [
        finding for release, store in releases for finding in _findings(release, snapshot, store)
    ]
    data = AdvisoryData.combined([store.data for store in inventories])
    kept = list(filter(only.keeps, found))
    findings, ignored, notes = [], [], list(data.notes)
    notes += (note for inventory in inventories.values() for note in inventory.notes)
    for finding in kept:
        rule = _ignore_for(finding, settings.ignore)
        if rule and rule.expires >= date.today():
            ignored.append(IgnoredFinding(finding, rule.reason, rule.expires))
            continue
        findings.append(finding)
        if rule:
            notes.append(f"The ignore of {rule.advisory} expired on {rule.expires}.")
    names = {release.package for release, _ in releases}
    absent = [name for name in only.packages if name not in names]
    notes += [f"No scanned package is called {name}." for name in absent]
    notes += only.unknown_advisories(inventories)
    return ScanResult(
        findings=tuple(findings),
        ignored=tuple(ignored),
        filtered=len(found) - len(kept),
        unscanned=tuple(package for own in inventories.values() for package in own.unscanned),
        scanned=len(releases),
        advisories=data,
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
            ecosystem=store.ecosystem.name,
        )


def _ignore_for(finding: ScanFinding, rules: Sequence[Ignore]) -> Ignore | None:
    fitting = (
        rule
        for rule in rules
        if finding.is_named(rule.advisory) and rule.package in (None, finding.package)
    )
    return max(fitting, key=lambda rule: rule.expires, default=None)
