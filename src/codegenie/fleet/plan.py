"""What a run does to each repository. It travels as JSON."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from codegenie.advisories.ecosystem import Ecosystem
from codegenie.advisories.stores import AdvisoryStores
from codegenie.errors import CodegenieError
from codegenie.fleet.listing import ListedRepository
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.loading import providers
from codegenie.progress import Progress, ignore

SCHEMA_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class FleetPlan:
    """The flags of a run. A new one needs a default that does what runs did without it."""

    action: Literal["scan", "fix"]
    timeout_s: int
    advisories: str | None = None
    refresh_hours: float = 1
    severity: str | None = None
    production: bool = False
    packages: tuple[str, ...] = ()
    advisory_ids: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    branch: str = ""
    dry_run: bool = False
    waive: tuple[str, ...] = ()
    push: bool = False
    pr: bool = False
    jail: str | None = None
    schema_version: int = SCHEMA_VERSION

    def advisory_stores(self, progress: Progress = ignore) -> AdvisoryStores:
        source = None if self.advisories is None else Path(self.advisories)
        return AdvisoryStores(source, self.refresh_hours, progress)


@dataclass(frozen=True)
class Task:
    run: str
    """Tasks of one run share open advisory data."""
    plan: FleetPlan
    target: ListedRepository


def preload(stores: AdvisoryStores) -> list[Ecosystem]:
    """Open the data of each ecosystem that has some, so that no worker process has to build it.

    Having none at all is one error here, not one for each repository.
    """
    opened, errors = [], []
    for ecosystem in dict.fromkeys(reader.ecosystem for reader in providers(InventoryReader)):
        try:
            stores[ecosystem]
            opened.append(ecosystem)
        except CodegenieError as error:
            errors.append(error)
    if errors and not opened:
        raise errors[0]
    return opened
