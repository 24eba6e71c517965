"""`scan`: which known vulnerabilities a project's dependencies have."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from codegenie.advisories.advisory import SEVERITIES, Severity
from codegenie.advisories.settings import Ignore, ScanSettings
from codegenie.advisories.store import AdvisoryData, AdvisoryStore, open_advisories
from codegenie.errors import CodegenieError
from codegenie.gate.events import Progress, ignore
from codegenie.gate.plugins import providers
from codegenie.gate.settings import load_settings
from codegenie.git import Snapshot
from codegenie.git.folder import FolderSnapshot
from codegenie.remediate.inventory import (
    Dependency,
    Inventory,
    InventoryReader,
    Unscanned,
    reader_for,
)
from codegenie.text import several

# An unknown severity may be the worst, so no filter hides it.
_RANKS: dict[str, int] = {name: rank for rank, name in enumerate((*SEVERITIES, "unknown"))}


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

    def is_named(self, name: str) -> bool:
        return name.lower() in (known.lower() for known in (self.advisory, *self.aliases))


@dataclass(frozen=True)
class IgnoredFinding:
    finding: ScanFinding
    reason: str
    expires: date


@dataclass(frozen=True, kw_only=True)
class ScanResult:
    findings: tuple[ScanFinding, ...]
    """Sorted by package, version and advisory."""
    ignored: tuple[IgnoredFinding, ...]
    filtered: int
    """How many more findings the filters left out."""
    unscanned: tuple[Unscanned, ...]
    scanned: int
    """How many distinct releases were looked up."""
    advisories: AdvisoryData
    notes: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        return 1 if self.findings else 0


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


def scan(
    repo: str | os.PathLike[str] = ".",
    *,
    advisories: str | os.PathLike[str] | None = None,
    severity: str | None = None,
    production: bool = False,
    packages: Sequence[str] = (),
    advisory_ids: Sequence[str] = (),
    settings: Sequence[str] = (),
    progress: Progress = ignore,
) -> ScanResult:
    """Scan a project's folder as it is on disk. The arguments are the flags of `codegenie scan`.

    Raises CodegenieError where the command exits with 2.
    """
    only = ScanFilter(
        severity=severity, production=production, packages=packages, advisory_ids=advisory_ids
    )
    snapshot = folder_snapshot(repo)
    reader = reader_for(snapshot)
    chosen = load_settings(snapshot, settings)[ScanSettings]
    inventory = reader.read(snapshot)  # first, so that a bad lockfile doesn't wait for a download
    source = None if advisories is None else Path(advisories)
    with open_advisories(
        reader.ecosystem, source, refresh_hours=chosen.refresh_hours, progress=progress
    ) as store:
        return scan_snapshot(snapshot, store, chosen, only, inventory)


def folder_snapshot(repo: str | os.PathLike[str]) -> Snapshot:
    readers = providers(InventoryReader)
    return FolderSnapshot(repo, (name for reader in readers for name in reader.installed_folders))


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
