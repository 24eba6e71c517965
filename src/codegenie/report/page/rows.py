"""A run as the page sees it: repositories, and a row for each finding."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from codegenie.report.documents import document_from
from codegenie.report.documents.scan import FindingDocument
from codegenie.report.history import Change, Changes, Seen, key_of
from codegenie.report.standing import Reported, Standing, Status, findings_of, standing
from codegenie.text import one_line

RowStatus = Status | Literal["unconfirmed", "gone"]
STATUSES: dict[RowStatus, str] = {
    "fixed": "Fixed on a branch",
    "open": "Fix available",
    "no_fix": "No fix yet",
    "planned": "Planned",
    "blocked": "Blocked",
    "not_judged": "No verdict",
    "unconfirmed": "Not checked again",
    "unproven": "On an unproven branch",
    "ignored": "Ignored",
    "gone": "Gone",
}


@dataclass(eq=False)
class Repository:
    reported: Reported
    standing: Standing
    name: str
    """Without the host, if all have the same."""
    key: str
    """Its name in the page's links."""
    rows: list["Row"] = field(default_factory=list)

    @property
    def owner(self) -> str:
        return one_line(self.reported.owner or "", 100)

    @property
    def is_unread(self) -> bool:
        """Whether it may have findings that this run could not see."""
        return self.reported.result is None or bool(self.reported.result.unchecked)


@dataclass(eq=False, slots=True)
class Row:
    repository: Repository
    status: RowStatus
    finding: FindingDocument
    is_new: bool = False

    @property
    def counts(self) -> bool:
        """A finding that a branch fixes is there until the branch is merged."""
        return self.status not in ("ignored", "gone")


def gather(repositories: Iterable[Reported], changes: Changes) -> list[Repository]:
    gathered, taken = [], Counter[str]()
    for reported in repositories:
        taken[name := one_line(reported.repository)] += 1
        key = name if taken[name] == 1 else f"{name} ({taken[name]})"
        gathered.append(Repository(reported, standing(reported), name, key))
    host = r"https?://[^/]+/|[\w.+-]+@[\w.-]+:"
    hosts = {found[0] for r in gathered if (found := re.match(host, r.name))}
    for repository in gathered:
        repository.rows = list(_rows(repository, changes.of(repository.reported.repository)))
        if len(hosts) == 1:
            repository.name = repository.name.removeprefix(*hosts) or repository.name
    return gathered


def _rows(repository: Repository, change: Change) -> Iterator[Row]:
    for status, finding in findings_of(repository.reported.result):
        is_new = bool(change.new) and status != "ignored" and key_of(finding) in change.new
        yield Row(repository, status, finding, is_new)
    for seen in change.unconfirmed:
        yield Row(repository, "unconfirmed", _recalled(seen), key_of(seen) in change.new)
    yield from (Row(repository, "gone", _recalled(seen)) for seen in change.gone)


def _recalled(seen: Seen) -> FindingDocument:
    return document_from(
        FindingDocument, seen, fixed_version=None, bundled=False, workspace="", via=(), line=None
    )
