"""What a run does to each repository, and what comes back. All of it travels as JSON."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from codegenie.advisories.ecosystem import Ecosystem
from codegenie.advisories.stores import AdvisoryStores
from codegenie.errors import CodegenieError
from codegenie.fleet.listing import Target
from codegenie.plugins.hooks import InventoryReader
from codegenie.plugins.loading import providers
from codegenie.progress import Progress, ignore

SCHEMA_VERSION = 1
COULD_NOT_RUN = 2

Outcome = dict[str, Any]
"""An entry of the report's `repositories`, without its name."""
TRANSIENT = "transient"
"""A key of an Outcome that another attempt could improve on. No report has it."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The flags of a run."""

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
    plan: Plan
    target: Target


def ecosystems() -> list[Ecosystem]:
    return list(dict.fromkeys(reader.ecosystem for reader in providers(InventoryReader)))


def failure(error: CodegenieError, *, transient: bool = False) -> Outcome:
    problem = re.sub(r"//[^/\s]*@", "//", error.problem)  # git may quote a URL with its login
    return {
        "exit_code": COULD_NOT_RUN,
        "result": None,
        "error": {"problem": problem, "remedy": error.remedy},
        **({TRANSIENT: True} if transient else {}),
    }
