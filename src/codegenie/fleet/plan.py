"""What a run does to each repository, and what comes back. All of it travels as JSON."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal

import msgspec

from codegenie.advisories.ranges import Ecosystem
from codegenie.advisories.store import AdvisoryStores
from codegenie.errors import CodegenieError
from codegenie.fleet.listing import ListedRepository
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.loading import providers
from codegenie.report.documents.fix import FixDocument
from codegenie.report.documents.fleet import BranchPlace, ErrorDocument, R, ScanOrFix
from codegenie.report.documents.scan import ScanDocument
from codegenie.text import Progress, ignore

SCHEMA_VERSION = 1
COULD_NOT_RUN = 2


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
    best_effort: bool = False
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


class OutcomeOf(msgspec.Struct, Generic[R], omit_defaults=True):
    exit_code: int
    result: R | None
    error: ErrorDocument | None
    branch_at: BranchPlace | None = None
    transient: bool = False
    """Whether another attempt could do better."""


FleetOutcome = OutcomeOf[ScanOrFix]


def parse_outcome(stored: dict[str, Any]) -> FleetOutcome:
    is_fix = "remaining" in (stored["result"] or ())
    kind: Any = OutcomeOf[FixDocument] if is_fix else OutcomeOf[ScanDocument]
    try:
        outcome: FleetOutcome = msgspec.convert(stored, kind)
    except msgspec.ValidationError as error:
        return failure(f"Its result can't be read: {error}.", "Run it by itself.")
    return outcome


def failure(problem: str, remedy: str = "", *, transient: bool = False) -> FleetOutcome:
    problem = re.sub(r"//[^/\s]*@", "//", problem)  # git may quote a URL with its login
    return FleetOutcome(COULD_NOT_RUN, None, ErrorDocument(problem, remedy), transient=transient)
