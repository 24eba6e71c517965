"""A scan, with the parts that a fix shares."""

from collections.abc import Sequence

from msgspec import Struct

from codegenie.advisories.advisory import Severity
from codegenie.report.documents import Versioned


class FindingDocument(Struct, kw_only=True):
    package: str
    version: str
    advisory: str
    aliases: Sequence[str]
    summary: str
    severity: Severity
    fixed_version: str | None
    production: bool
    bundled: bool
    workspace: str
    via: Sequence[str]
    path: str
    line: int | None
    known_exploited: bool | None = None
    epss: float | None = None
    imported: bool | None = None


class IgnoredDocument(FindingDocument, kw_only=True):
    reason: str
    expires: str


class UnscannedDocument(Struct):
    package: str
    reason: str


class UncheckedDocument(Struct):
    path: str
    problem: str
    remedy: str


class FeedDocument(Struct):
    source: str
    records: int
    published: str | None


class AdvisoriesDocument(Struct):
    source: str
    records: int
    newest: str | None
    checked: str | None
    kev: FeedDocument | None = None
    epss: FeedDocument | None = None


class ScanDocument(Versioned, kw_only=True):
    findings: Sequence[FindingDocument]
    ignored: Sequence[IgnoredDocument]
    filtered: int
    unscanned: Sequence[UnscannedDocument]
    scanned: int
    advisories: AdvisoriesDocument
    notes: Sequence[str]
    lockfiles: Sequence[str] = ()
    unchecked: Sequence[UncheckedDocument] = ()
