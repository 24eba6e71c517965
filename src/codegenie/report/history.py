"""What earlier runs found: enough to tell what is new and what is gone, and to draw the trend."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain, repeat
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from codegenie.advisories.advisory import Severity
from codegenie.cache import cache_key
from codegenie.files import write_atomically
from codegenie.report.documents.fleet import ScanOrFix
from codegenie.report.documents.scan import FindingDocument
from codegenie.report.standing import Reported, findings_of
from codegenie.text import printable

SCHEMA_VERSION = 1
KEPT_RUNS = 90
MAX_BYTES = 256 << 20
SAME_RUN = timedelta(hours=1)
"""So long, a run that finds the same is the last one again, asked for in another format."""
Key = tuple[str, str, str]
Moment = Annotated[datetime, Meta(tz=True)]


class Seen(Struct, frozen=True, array_like=True, cache_hash=True):
    path: str
    package: str
    version: str
    advisory: str
    aliases: tuple[str, ...]
    summary: str
    severity: Severity
    known_exploited: bool | None
    production: bool
    ignored: bool
    locked: bool = True
    """Whether `path` is a lockfile."""


def key_of(finding: Seen | FindingDocument) -> Key:
    """A finding stays the same one under another vulnerable version, or another manager."""
    folder = posixpath.dirname(finding.path)
    return _stored(folder), _stored(finding.package), _stored(finding.advisory)


class Point(Struct):
    """One run, on the chart."""

    at: Moment
    repositories: int
    not_read: int
    findings: dict[Severity, int]


class Run(Struct):
    at: Moment
    records: int
    findings: list[Seen]
    repositories: dict[str, list[int]]
    """Each under a hash of its identity, with its places in `findings`."""

    def of(self, name: str) -> list[Seen]:
        return [self.findings[place] for place in self.repositories.get(name, ())]

    def __post_init__(self) -> None:
        places = (place for places in self.repositories.values() for place in places)
        if not all(0 <= place < len(self.findings) for place in places):
            raise ValueError("a repository has a finding that is not listed")


class _Versioned(Struct):
    schema_version: int


class History(_Versioned):
    trend: list[Point]
    last: Run
    before: Run | None


@dataclass
class Change:
    """In one repository, since the run before."""

    new: set[Key] = field(default_factory=set)
    gone: list[Seen] = field(default_factory=list)
    unconfirmed: list[Seen] = field(default_factory=list)
    """Found earlier, where this run could not look."""


@dataclass
class Changes:
    at: datetime
    since: datetime | None = None
    trend: list[Point] = field(default_factory=list)
    repositories: dict[str, Change] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    """What could pass for progress or for news: `left`, `joined`, `ignored`, `dropped`,
    `versions`, `fewer_records`."""
    problem: str = ""

    def of(self, name: str) -> Change:
        return self.repositories.get(name) or Change()


class Recorder:
    """Watches a run's repositories go by, and then adds the run to the history at `path`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._history, self._problem, self._is_newer = _load(path)
        self._places: dict[Seen, int] = {}
        self._repositories: dict[str, list[int]] = {}
        self._unconfirmed: dict[str, list[Seen]] = {}
        self._lockfiles: dict[str, set[str]] = {}
        self._shown_as: dict[str, str] = {}
        self._records = self._not_read = 0

    def watch(
        self, repositories: Iterable[Reported], identities: Iterable[str] = ()
    ) -> Iterator[Reported]:
        """A repository is known from run to run by its identity, or else by its name."""
        for reported, identity in zip(repositories, chain(identities, repeat("")), strict=False):
            name = cache_key(identity or reported.repository)[:16]
            self._shown_as[name] = reported.repository
            self._add(name, reported.result)
            yield reported

    def _add(self, name: str, result: ScanOrFix | None) -> None:
        read = result.lockfiles if result else ()
        found = [_seen(f, status == "ignored", f.path in read) for status, f in findings_of(result)]
        if self._history and (result is None or result.unchecked or result.unscanned):
            keys, earlier = set(map(key_of, found)), self._history.last.of(name)
            missed = [s for s in earlier if key_of(s) not in keys and not _looked_for(s, result)]
            self._unconfirmed[name] = [seen for seen in missed if not seen.ignored]
            found += missed
        self._repositories[name] = [self._places.setdefault(s, len(self._places)) for s in found]
        self._not_read += result is None or bool(result.unchecked)
        if result:
            self._records = max(self._records, result.advisories.records)
            self._lockfiles[name] = {posixpath.dirname(path) for path in result.lockfiles}

    def finish(self, now: datetime, *, amends: bool = False) -> Changes:
        """`amends` says that this completes the last run, as a retry does."""
        run = Run(now, self._records, list(self._places), self._repositories)
        before, trend = None, []
        if history := self._history:
            before, trend = history.last, history.trend
            again = timedelta(0) <= now - before.at < SAME_RUN and _finds_the_same(run, before)
            if again or amends:
                run.at = before.at if again else now
                before, trend = history.before, trend[:-1]
        found = (seen for name in run.repositories for seen in run.of(name) if not seen.ignored)
        counts = Counter(seen.severity for seen in found)
        point = Point(run.at, len(run.repositories), self._not_read, dict(counts))
        trend = [*trend, point][-KEPT_RUNS:]
        changes = Changes(run.at, before.at if before else None, trend, problem=self._problem)
        changes.repositories = {n: Change(unconfirmed=s) for n, s in self._unconfirmed.items()}
        if before:
            self._compare(before, run, changes)
        changes.repositories = {self._shown_as[n]: own for n, own in changes.repositories.items()}
        if not self._is_newer:
            try:
                stored = History(SCHEMA_VERSION, trend, run, before)
                write_atomically(self._path, msgspec.json.encode(stored))
            except OSError as error:
                changes.problem = f"This run could not be added to the history: {error.strerror}."
        return changes

    def _compare(self, before: Run, run: Run, changes: Changes) -> None:
        counts = changes.counts
        counts["left"] = len(before.repositories.keys() - run.repositories.keys())
        counts["joined"] = len(run.repositories.keys() - before.repositories.keys())
        counts["fewer_records"] = run.records and max(0, before.records - run.records)
        for name in run.repositories:
            earlier, now = before.of(name), run.of(name)
            if earlier == now:
                continue
            earlier = [seen for seen in earlier if not seen.ignored]
            counted = {key_of(seen) for seen in now if not seen.ignored}
            ignored = set(map(key_of, now)) - counted
            change = changes.repositories.setdefault(name, Change())
            change.new = counted - set(map(key_of, earlier))
            missing = [seen for seen in earlier if key_of(seen) not in counted]
            change.gone = [seen for seen in missing if key_of(seen) not in ignored]
            counts["ignored"] += len(missing) - len(change.gone)
            staying = sum(not s.ignored and key_of(s) not in change.new for s in now)
            counts["versions"] += staying - (len(earlier) - len(missing))
            read = self._lockfiles.get(name, ())
            counts["dropped"] += sum(s.locked and key_of(s)[0] not in read for s in change.gone)


def _finds_the_same(run: Run, other: Run) -> bool:
    def keys(of: Run, name: str) -> set[tuple[Key, bool]]:
        return {(key_of(seen), seen.ignored) for seen in of.of(name)}

    return run.repositories.keys() == other.repositories.keys() and all(
        run.of(name) == other.of(name) or keys(run, name) == keys(other, name)
        for name in run.repositories
    )


def _looked_for(seen: Seen, result: ScanOrFix | None) -> bool:
    if result is None:
        return False
    names = (gap.package for gap in result.unscanned)
    if any(name == seen.package or name.startswith(f"{seen.package}@") for name in names):
        return False
    gaps = {gap.path for gap in result.unchecked}
    return not gaps or (seen.path in result.lockfiles and seen.path not in gaps)


def _seen(finding: FindingDocument, ignored: bool, locked: bool) -> Seen:
    return Seen(
        _stored(finding.path),
        _stored(finding.package),
        _stored(finding.version),
        _stored(finding.advisory),
        tuple(map(_stored, finding.aliases)),
        _stored(finding.summary[:300]),
        finding.severity,
        finding.known_exploited,
        finding.production,
        ignored,
        locked,
    )


def _stored(text: str) -> str:
    """JSON in UTF-8 has no place for half a character."""
    return text if text.isascii() else printable(text)


def _load(path: Path) -> tuple[History | None, str, bool]:
    """The history, what is wrong with it, and whether it must be left alone."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES)
        if msgspec.json.decode(data, type=_Versioned).schema_version > SCHEMA_VERSION:
            return None, "A later codegenie wrote the history, so this run is not compared.", True
        return msgspec.json.decode(data, type=History), "", False
    except (FileNotFoundError, NotADirectoryError):
        return None, "", False
    except (OSError, ValueError, msgspec.DecodeError, RecursionError):
        return None, "The history could not be read, so it starts again with this run.", False
