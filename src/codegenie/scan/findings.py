"""Matching a snapshot's dependencies against the advisories."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from codegenie.advisories.advisory import SEVERITIES, ScanFinding
from codegenie.advisories.exploits import with_threat
from codegenie.advisories.feeds import EPSS, KEV
from codegenie.advisories.priority import is_exploited
from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.store import AdvisoryData, AdvisoryStore, AdvisoryStores
from codegenie.errors import CodegenieError
from codegenie.git import Snapshot
from codegenie.git.folder import FolderSnapshot
from codegenie.plugins.inventory import Dependency, Inventory, Unchecked
from codegenie.scan.graph import Graph
from codegenie.scan.ignores import Ignores
from codegenie.scan.resolving import Runs, folder_runs
from codegenie.scan.result import ScanResult
from codegenie.scan.survey import Listed, Survey, survey_tree
from codegenie.scan.vex import NO_VEX, Vex, VexIgnores, own_vex
from codegenie.text import plural, several

# An unknown severity may be the worst, so no filter hides it.
_RANKS: dict[str, int] = {name: rank for rank, name in enumerate((*SEVERITIES, "unknown"))}


@dataclass(frozen=True, kw_only=True)
class ScanFilter:
    severity: str | None = None
    """The lowest that counts."""
    production: bool = False
    packages: Sequence[str] = ()
    advisory_ids: Sequence[str] = ()
    known_exploited: bool = False
    min_epss: float | None = None

    def __post_init__(self) -> None:
        for name in ("packages", "advisory_ids"):
            object.__setattr__(self, name, several(getattr(self, name)))
        if self.severity not in (None, *SEVERITIES):
            raise CodegenieError(
                f"{self.severity!r} is not a severity.", f"These are: {', '.join(SEVERITIES)}."
            )
        if self.min_epss is not None and not 0 <= self.min_epss <= 1:
            raise CodegenieError(
                f"--min-epss can't be {self.min_epss}.",
                "Give a chance from 0 to 1, as 0.1 for 10%.",
            )

    def require_data(self, stores: AdvisoryStores) -> None:
        """Raises CodegenieError if it asks for what there is no data on."""
        asked = [("--known-exploited", KEV)] if self.known_exploited else []
        asked += [] if self.min_epss is None else [("--min-epss", EPSS)]
        for flag, feed in asked:
            if (loaded := stores.feed(feed, needed=True)).table is None:
                why = loaded.problem or "It is turned off, or the advisories are local or mirrored."
                raise CodegenieError(f"{flag} needs the {feed.title}. {why}", feed.remedy)

    def unscored(self, kept: Sequence[ScanFinding]) -> list[str]:
        """A note on those that `min_epss` could not judge."""
        count = sum(finding.epss is None and not is_exploited(finding) for finding in kept)
        note = f"--min-epss keeps {plural(count, 'finding')} with no EPSS score."
        return [note] if count and self.min_epss is not None else []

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
            and self._is_threat(finding)
        )

    def _is_threat(self, finding: ScanFinding) -> bool:
        """Either of the two filters is enough, and neither hides what it knows nothing of."""
        if is_exploited(finding) or (self.known_exploited and finding.known_exploited is None):
            return True
        if self.min_epss is None:
            return not self.known_exploited
        return finding.epss is None or finding.epss >= self.min_epss

    def minds(self, gap: Unchecked) -> bool:
        """Whether it could hide a finding that would be kept."""
        named = not self.packages or gap.package in (None, *self.packages)
        return named and (gap.production or not self.production)


_EVERYTHING = ScanFilter()


def scan_snapshot(
    snapshot: Snapshot,
    stores: AdvisoryStores,
    settings: ScanSettings,
    only: ScanFilter = _EVERYTHING,
    runs: Runs | None = None,
) -> ScanResult:
    """The findings of every project at and below `snapshot`. A commit needs `runs`."""
    # The files come first, so that a bad one doesn't wait for a download.
    survey = survey_tree(snapshot, settings.exclude, runs=runs or folder_runs())
    return scan_survey(survey, stores, settings, only, vex=own_vex(snapshot, settings))


def scan_survey(
    survey: Survey,
    stores: AdvisoryStores,
    settings: ScanSettings,
    only: ScanFilter = _EVERYTHING,
    *,
    vex: Vex = NO_VEX,
) -> ScanResult:
    """The findings of each lockfile, in the store of its ecosystem."""
    statements = VexIgnores(vex + Vex(stores.statements))
    only.require_data(stores)
    used = list(dict.fromkeys(stores[listed.ecosystem] for listed in survey.listed))
    kev, epss = stores.feed(KEV), stores.feed(EPSS)
    data = AdvisoryData.combined([store.data for store in used])
    data = replace(data, kev=kev.data, epss=epss.data)
    inventories = [listed.inventory for listed in survey.listed]
    ignores = Ignores(settings.ignore, [rule for own in inventories for rule in own.exemptions])
    findings, ignored, filtered = [], [], 0
    releases, graphs = set(), []
    for listed in survey.listed:
        graphs.append(Graph.of(listed))
        found: list[ScanFinding] = []
        for release in _releases(listed.inventory):
            releases.add((release.package, release.version, listed.ecosystem))
            found += _findings(release, listed.snapshot, stores[listed.ecosystem])
        if stores.extra:
            found = [with_threat(one, kev.table, epss.table) for one in _with_use(found, listed)]
        for finding in found:
            by_rule = ignores.apply(finding, listed.inventory.exemptions)
            excused = statements.apply(finding, graphs[-1]) or by_rule
            if not only.keeps(finding):
                filtered += 1
            elif excused:
                ignored.append(excused)
            else:
                findings.append(finding)
    names = {name for name, _, _ in releases}
    notes = [
        *data.notes,
        *(loaded.note(feed) for feed, loaded in ((KEV, kev), (EPSS, epss)) if loaded.problem),
        *survey.notes,
        *(note for inventory in inventories for note in inventory.notes),
        *ignores.notes(findings, used),
        *statements.notes(),
        *only.unscored(findings),
        *(f"No scanned package is called {name}." for name in only.packages if name not in names),
        *only.unknown_advisories(used),
    ]
    gaps = [*(gap for inventory in inventories for gap in inventory.unchecked), *survey.unchecked]
    return ScanResult(
        findings=tuple(findings),
        ignored=tuple(ignored),
        filtered=filtered,
        unscanned=tuple(dict.fromkeys(gap for own in inventories for gap in own.unscanned)),
        scanned=len(releases),
        advisories=data,
        notes=tuple(dict.fromkeys(notes)),
        lockfiles=tuple(listed.path for listed in survey.listed if listed.path),
        unchecked=tuple(dict.fromkeys(filter(only.minds, gaps))),
        graphs=tuple(graphs),
    )


def _with_use(findings: list[ScanFinding], listed: Listed) -> list[ScanFinding]:
    snapshot, check = listed.snapshot, listed.inventory.imported
    if not findings or check is None:
        return findings
    skipped = snapshot.ignored_folders if isinstance(snapshot, FolderSnapshot) else ()
    imported = check({(one.package, one.version) for one in findings}, skipped)
    return [replace(one, imported=imported.get((one.package, one.version))) for one in findings]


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
