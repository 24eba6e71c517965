"""`scan`: which known vulnerabilities a project's dependencies have."""

import os
from collections.abc import Sequence
from pathlib import Path

from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.store import AdvisoryStores, ExtraData
from codegenie.gate.settings import load_settings
from codegenie.git import Snapshot
from codegenie.git.folder import FolderSnapshot
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.loading import providers
from codegenie.scan.findings import ScanFilter, scan_snapshot
from codegenie.scan.resolving import folder_runs
from codegenie.scan.result import ScanResult
from codegenie.text import Progress, ignore


def scan(
    repo: str | os.PathLike[str] = ".",
    *,
    advisories: str | os.PathLike[str] | None = None,
    severity: str | None = None,
    production: bool = False,
    packages: Sequence[str] = (),
    advisory_ids: Sequence[str] = (),
    known_exploited: bool = False,
    min_epss: float | None = None,
    kev: str | os.PathLike[str] | None = None,
    epss: str | os.PathLike[str] | None = None,
    vex: Sequence[str | os.PathLike[str]] = (),
    settings: Sequence[str] = (),
    progress: Progress = ignore,
) -> ScanResult:
    """Scan a project's folder as it is on disk. The arguments are the flags of `codegenie scan`.

    Raises CodegenieError where the command exits with 2.
    """
    only = ScanFilter(
        severity=severity,
        production=production,
        packages=packages,
        advisory_ids=advisory_ids,
        known_exploited=known_exploited,
        min_epss=min_epss,
    )
    snapshot = folder_snapshot(repo)
    chosen = load_settings(snapshot, settings)[ScanSettings]
    source = None if advisories is None else Path(advisories)
    extra = ExtraData.of(kev, epss, vex)
    with AdvisoryStores(source, chosen.refresh_hours, progress, extra) as stores:
        return scan_snapshot(snapshot, stores, chosen, only, folder_runs(settings, progress))


def folder_snapshot(repo: str | os.PathLike[str]) -> Snapshot:
    """The project as it is on disk, without what is installed in it."""
    readers = providers(InventoryReader)
    return FolderSnapshot(repo, (name for reader in readers for name in reader.installed_folders))
