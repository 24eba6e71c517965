"""What a run does to each repository, and what comes back. All of it travels as JSON."""

import re
from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Generic, Literal

import msgspec

from codegenie.advisories.ranges import Ecosystem
from codegenie.advisories.store import AdvisoryStores, ExtraData
from codegenie.errors import CodegenieError
from codegenie.fleet.listing import ListedRepository
from codegenie.forge.proposal import Proposal
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.loading import providers
from codegenie.report.documents.fix import FixDocument
from codegenie.report.documents.fleet import BranchPlace, ErrorDocument, R, ScanOrFix
from codegenie.report.documents.scan import ScanDocument
from codegenie.scan.findings import ScanFilter
from codegenie.text import Progress, ignore
from codegenie.trust.signal import Confidence

SCHEMA_VERSION = 1
COULD_NOT_RUN = 2
_HOW_TO_RUN = ("timeout_s", "restart", "retry")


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
    known_exploited: bool = False
    min_epss: float | None = None
    kev: str | None = None
    epss: str | None = None
    vex: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    branch: str = ""
    dry_run: bool = False
    waive: tuple[str, ...] = ()
    push: bool = False
    pr: bool = False
    jail: str | None = None
    best_effort: bool = False
    max_prs: int | None = None
    min_confidence: Confidence = "low"
    restart: bool = False
    retry: bool = False
    schema_version: int = SCHEMA_VERSION

    def flags(self, but: Collection[str] = ()) -> dict[str, object]:
        """Those that say what to do with a repository, and that differ from their defaults."""
        return {
            flag.name: value
            for flag in fields(self)
            if flag.name not in (*_HOW_TO_RUN, *but)
            if (value := getattr(self, flag.name)) != flag.default
        }

    def advisory_stores(self, progress: Progress = ignore) -> AdvisoryStores:
        source = None if self.advisories is None else Path(self.advisories)
        extra = ExtraData(kev=self.kev, epss=self.epss, vex=self.vex)
        return AdvisoryStores(source, self.refresh_hours, progress, extra)

    def scan_filter(self) -> ScanFilter:
        return ScanFilter(
            severity=self.severity,
            production=self.production,
            packages=self.packages,
            advisory_ids=self.advisory_ids,
            known_exploited=self.known_exploited,
            min_epss=self.min_epss,
        )


@dataclass(frozen=True)
class Task:
    run: str
    """Tasks of one run share open advisory data."""
    plan: FleetPlan
    target: ListedRepository
    apart: tuple[str, ...] = ()
    """The releases that have broken other repositories of this run."""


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
    no_project: bool = False
    """Whether it was discovered, and turned out to hold nothing to check."""
    proposal: Proposal | None = None
    """The pull request that `max_prs` has held back."""
    reused: bool = False


FleetOutcome = OutcomeOf[ScanOrFix]


def is_settled(outcome: FleetOutcome) -> bool:
    """Whether all of it was checked and judged. If not, a later run may do better."""
    result = outcome.result
    if outcome.exit_code not in (0, 1) or result is None or result.unchecked or outcome.proposal:
        return False
    remaining = result.remaining if isinstance(result, FixDocument) else ()
    return all(finding.reason != "inconclusive" for finding in remaining)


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
