"""A fleet's scans or fixes."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from msgspec import Struct, field

from codegenie.advisories.advisory import Severity
from codegenie.report.documents import Versioned
from codegenie.report.documents.fix import FixDocument
from codegenie.report.documents.scan import ScanDocument

ScanOrFix = ScanDocument | FixDocument
R = TypeVar("R", bound=ScanOrFix)


class ErrorDocument(Struct):
    problem: str
    remedy: str


class BranchPlace(Struct):
    machine: str
    folder: str
    pushed: bool
    built_on: str | None = None


class RepositoryDocument(Struct, Generic[R], omit_defaults=True):
    repository: str
    exit_code: int
    result: R | None
    error: ErrorDocument | None
    branch_at: BranchPlace | None = None
    owner: str | None = None
    pull_request_held: bool = False


class Spread(Struct):
    """One advisory on one package. A repository with any copy left is affected, not fixed."""

    advisory: str
    package: str
    aliases: Sequence[str]
    severity: Severity
    summary: str
    affected: list[str]
    fixed: list[str]
    ignored: list[str]


class FleetDocument(Versioned, Generic[R], kw_only=True):
    repositories: Sequence[RepositoryDocument[R]]
    advisories: Sequence[Spread]
    left_out: dict[str, int] = field(default_factory=dict)
