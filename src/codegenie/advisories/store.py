"""Asking which advisories affect a package."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path

import msgspec

from codegenie.advisories import index
from codegenie.advisories.advisory import Advisory
from codegenie.advisories.exploits import Loaded, load_feed, read_given, source_of
from codegenie.advisories.feeds import EPSS, KEV, Feed, FeedData
from codegenie.advisories.local import INDEX, local_index
from codegenie.advisories.ranges import Ecosystem
from codegenie.advisories.vex import MAX_VEX_BYTES, REMEDY, Statement, parse_vex
from codegenie.cache import cache_dir, cache_key
from codegenie.cache.seal import intact_seal, seal
from codegenie.errors import CodegenieError
from codegenie.text import Progress, ignore, plural

OSV_URL = "https://storage.googleapis.com/osv-vulnerabilities"
_OFFLINE = "Check the network, set CODEGENIE_OSV_URL to a mirror, or pass --advisories PATH."
Place = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class AdvisoryData:
    """What a result was checked against."""

    source: str
    records: int
    newest: datetime | None
    """When its most recently changed record was changed."""
    checked: datetime | None
    """When it was last brought up to date; None for a zip or a folder."""
    notes: tuple[str, ...] = ()
    kev: FeedData | None = None
    epss: FeedData | None = None

    @classmethod
    def combined(cls, parts: Sequence["AdvisoryData"]) -> "AdvisoryData":
        """Of several ecosystems. It is as old as the oldest."""
        return cls(
            source=", ".join(dict.fromkeys(part.source for part in parts)),
            records=sum(part.records for part in parts),
            newest=min((part.newest for part in parts if part.newest), default=None),
            checked=min((part.checked for part in parts if part.checked), default=None),
            notes=tuple(note for part in parts for note in part.notes),
        )


class AdvisoryStore:
    """The data stays the same while it is open. Threads may share it."""

    def __init__(
        self,
        database: sqlite3.Connection,
        ecosystem: Ecosystem,
        data: AdvisoryData,
        edition: str = "",
    ) -> None:
        self.ecosystem = ecosystem
        self.data = data
        self.edition = edition
        """It changes with the records."""
        self._lock = threading.Lock()
        self._known = cache(lambda name: tuple(index.read_advisories(database, ecosystem, name)))
        self._has_name = cache(lambda name: index.has_name(database, name))

    def has_name(self, name: str) -> bool:
        """Whether an advisory has this id or alias."""
        with self._lock, _reading():
            return self._has_name(name)

    def advisories(self, package: str) -> tuple[Advisory, ...]:
        """Those for any version of `package`."""
        with self._lock, _reading():
            return self._known(package)

    def affecting(self, package: str, version: str) -> tuple[Advisory, ...]:
        return tuple(advisory for advisory in self.advisories(package) if advisory.affects(version))


@contextmanager
def open_advisories(
    ecosystem: Ecosystem,
    source: Path | None = None,
    *,
    refresh_hours: float = 1,
    progress: Progress = ignore,
) -> Iterator[AdvisoryStore]:
    """The records in the zip or folder `source`, or else OSV's. Having none is an error."""
    with ExitStack() as stack:
        if source is None:
            origin = _export_url(ecosystem.name)
            path, notes = _downloaded(origin, ecosystem.name, refresh_hours * 3600, progress)
        else:
            origin, notes = str(source), []
            path = stack.enter_context(local_index(source, ecosystem.name, progress)) / INDEX
        edition = path.parent.name if source else _sealed_content(path.parent)
        with _reading():
            database = stack.enter_context(closing(index.connect(path)))
            facts = index.facts_of(database)
        if unreadable := facts.get("unreadable"):
            notes.append(f"{plural(unreadable, 'advisory record')} could not be read.")
        data = AdvisoryData(
            source=origin,
            records=facts["records"],
            newest=_moment(facts["newest"]),
            checked=None if source else _moment(path.stat().st_mtime),
            notes=tuple(notes),
        )
        yield AdvisoryStore(database, ecosystem, data, edition)


def _export_url(ecosystem: str) -> str:
    url = (os.environ.get("CODEGENIE_OSV_URL") or OSV_URL).strip().rstrip("/")
    scheme, _, rest = url.partition("://")
    if scheme not in ("http", "https") or not rest or "@" in rest.partition("/")[0]:
        raise CodegenieError(
            "CODEGENIE_OSV_URL must be an http or https URL with no password in it.",
            f"Set it to the folder that holds {ecosystem}/all.zip.",
        )
    return f"{url}/{ecosystem}"


def _downloaded(
    url: str, ecosystem: str, refresh_s: float, progress: Progress
) -> tuple[Path, list[str]]:
    key = cache_key(index.SCHEMA_VERSION, url)
    folder = cache_dir() / "advisories" / key
    path, started = folder / INDEX, time.time()

    def is_whole() -> bool:
        # SQLite reads a page of zeros in the wrong place as "no such record".
        return intact_seal(folder, key) is not None and index.read_facts(path) is not None

    def is_fresh() -> bool:
        return is_whole() and started - refresh_s < path.stat().st_mtime <= time.time()

    if is_fresh():
        return path, []
    from filelock import FileLock

    from codegenie.advisories.update import update

    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(folder.with_suffix(".lock")):
            if not is_fresh():  # another run may have done it while this one waited
                if not is_whole():
                    path.unlink(missing_ok=True)
                update(path, url, ecosystem, progress)
                seal(folder, key)
    except (CodegenieError, OSError) as error:
        problem = error.problem if isinstance(error, CodegenieError) else f"{error}."
        if not is_whole():
            raise CodegenieError(f"There is no advisory data. {problem}", _OFFLINE) from None
        return path, [f"The advisories could not be updated, so older ones were used. {problem}"]
    return path, []


def _sealed_content(folder: Path) -> str:
    """Ask before the index is opened: an update in between then makes it look older, not newer."""
    sealed = intact_seal(folder, folder.name)
    return sealed.contents[INDEX.encode()].hex() if sealed else f"unsealed at {time.time()}"


def _moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(int(seconds), UTC) if seconds > 0 else None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, msgspec.DecodeError) as error:
        problem = f"The advisory index is damaged: {error}."
        raise CodegenieError(problem, f"Delete {cache_dir()}.") from None


@dataclass(frozen=True, kw_only=True)
class ExtraData:
    """The flags that name data besides OSV's."""

    kev: str | None = None
    epss: str | None = None
    vex: Sequence[str] = ()

    @classmethod
    def of(cls, kev: Place | None, epss: Place | None, vex: Place | Sequence[Place]) -> "ExtraData":
        """From the arguments of a public function."""
        files = [vex] if isinstance(vex, str | os.PathLike) else vex
        kev, epss = (None if place is None else os.fspath(place) for place in (kev, epss))
        return cls(kev=kev, epss=epss, vex=tuple(os.fspath(file) for file in files))


class AdvisoryStores(ExitStack):
    """Each store is opened at its first use, and stays open until this is closed."""

    def __init__(
        self,
        source: Path | None,
        refresh_hours: float,
        progress: Progress = ignore,
        extra: ExtraData | None = None,
    ) -> None:
        super().__init__()
        self.extra = extra
        """None where findings are only counted, as in the gate, so that nothing ranks them."""
        self._source, self._refresh_hours, self._progress = source, refresh_hours, progress
        self._open: dict[Ecosystem, AdvisoryStore] = {}
        self._feeds: dict[Feed, Loaded] = {}

    def __getitem__(self, ecosystem: Ecosystem) -> AdvisoryStore:
        if ecosystem not in self._open:
            store = open_advisories(
                ecosystem, self._source, refresh_hours=self._refresh_hours, progress=self._progress
            )
            self._open[ecosystem] = self.enter_context(store)
        return self._open[ecosystem]

    def feed(self, feed: Feed, *, needed: bool = False) -> Loaded:
        """It stays the same from its first use. One that is `needed` is waited for longer."""
        if self.extra is None:
            return Loaded()
        if feed not in self._feeds:
            given = self.extra.kev if feed is KEV else self.extra.epss
            source = source_of(feed, given, offline=self._source is not None)
            refresh_s = self._refresh_hours * 3600
            self._feeds[feed] = load_feed(feed, source, refresh_s, self._progress, needed=needed)
        return self._feeds[feed]

    @cached_property
    def statements(self) -> list[Statement]:
        """Those of the VEX files that the command line names."""
        paths = self.extra.vex if self.extra else ()
        files = ((read_given(path, MAX_VEX_BYTES, REMEDY), path) for path in paths)
        return [statement for data, path in files for statement in parse_vex(data, path)]

    def load_extra(self) -> None:
        """Now, so that a bad file is one error for many scans, and a download is made once."""
        _ = self.statements, self.feed(KEV), self.feed(EPSS)

    def fingerprint(self, ecosystems: Iterable[Ecosystem]) -> str:
        """It changes with anything here that a scan's result shows, but for the time of a check."""
        stores = [self[ecosystem] for ecosystem in ecosystems]
        feeds = [self.feed(feed) for feed in (KEV, EPSS)]
        return cache_key(
            [(store.edition, store.data.source, store.data.notes) for store in stores],
            [(one.source, one.table and one.table.digest, one.problem) for one in feeds],
            ascii(self.statements),
        )
