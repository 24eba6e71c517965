"""The SQLite file that holds one ecosystem's records. Once in use, a file never changes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from codegenie.advisories.advisory import Advisory, severity_of
from codegenie.advisories.ranges import Ecosystem, intervals_of
from codegenie.advisories.record import Affected, Record, seconds
from codegenie.errors import CodegenieError

SCHEMA_VERSION = 1
_MAX_SUMMARY = 300
_MAX_DETAILS = 2000
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS records (id TEXT PRIMARY KEY, modified INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS affected (id TEXT, package TEXT, body BLOB);
CREATE INDEX IF NOT EXISTS by_id ON affected (id);
"""


class _Body(msgspec.Struct, array_like=True):
    aliases: list[str]
    summary: str
    label: str
    vector: str
    ranges: list[list[dict[str, str]]]
    versions: list[str]
    details: str = ""


class Writer:
    def __init__(self, database: sqlite3.Connection, ecosystem: str) -> None:
        self.database = database
        self._ecosystem = ecosystem

    def add(self, record: Record) -> None:
        """Of two copies of one record, the newer stays. A withdrawn one affects nothing."""
        row = (record.id, seconds(record.modified))
        if not self.database.execute("INSERT OR IGNORE INTO records VALUES (?, ?)", row).rowcount:
            update = "UPDATE records SET modified = ?2 WHERE id = ?1 AND modified <= ?2"
            if not self.database.execute(update, row).rowcount:
                return
            self.database.execute("DELETE FROM affected WHERE id = ?", (record.id,))
        packages: dict[str, list[Affected]] = {}
        for affected in () if record.withdrawn else record.affected or ():
            if affected.package and affected.package.ecosystem == self._ecosystem:
                packages.setdefault(affected.package.name, []).append(affected)
        for name, parts in packages.items():
            body = msgspec.json.encode(_body(record, parts))
            self.database.execute("INSERT INTO affected VALUES (?, ?, ?)", (record.id, name, body))

    def remove(self, record_id: str) -> None:
        for table in ("records", "affected"):
            self.database.execute(f"DELETE FROM {table} WHERE id = ?", (record_id,))

    def note(self, **facts: object) -> None:
        self.database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())


@contextmanager
def writing(path: Path, ecosystem: str, origin: str) -> Iterator[Writer]:
    """Write to a draft, new or copied. After an error it is of no use."""
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_SCHEMA)
            writer = Writer(database, ecosystem)
            yield writer
            database.execute("CREATE INDEX IF NOT EXISTS by_package ON affected (package)")
            (count,) = database.execute("SELECT count(DISTINCT id) FROM affected").fetchone()
            if not count:
                raise CodegenieError(
                    f"{origin} holds no advisory for {ecosystem}.",
                    f"It should be OSV's export for {ecosystem}: one JSON file for each record.",
                )
            (newest,) = database.execute("SELECT max(modified) FROM records").fetchone()
            writer.note(schema_version=SCHEMA_VERSION, records=count, newest=newest)
            database.commit()
    except sqlite3.Error as error:
        raise CodegenieError(
            f"The advisory index can't be written: {error}.", "Check the cache folder's disk."
        ) from None


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True, check_same_thread=False)


def facts_of(database: sqlite3.Connection) -> dict[str, Any]:
    return dict(database.execute("SELECT name, value FROM facts"))


def read_facts(path: Path) -> dict[str, Any] | None:
    """None unless `path` is a finished index."""
    try:
        with closing(connect(path)) as database:
            facts = facts_of(database)
    except sqlite3.Error:
        return None
    return facts if facts.get("schema_version") == SCHEMA_VERSION else None


def read_advisories(
    database: sqlite3.Connection, ecosystem: Ecosystem, package: str
) -> Iterator[Advisory]:
    query = "SELECT id, body FROM affected WHERE package = ? ORDER BY id"
    for record_id, data in database.execute(query, (package.encode(errors="replace").decode(),)):
        body = msgspec.json.decode(data, type=_Body)
        yield Advisory(
            id=record_id,
            ecosystem=ecosystem,
            aliases=tuple(body.aliases),
            summary=body.summary,
            details=body.details,
            severity=severity_of(record_id, body.label, body.vector),
            intervals=intervals_of(ecosystem, body.ranges, body.versions),
        )


def has_name(database: sqlite3.Connection, name: str) -> bool:
    """Whether it is the id or an alias of a record that affects some package."""
    query = "SELECT id, body FROM affected WHERE instr(lower(id || CAST(body AS TEXT)), ?)"
    name = name.encode(errors="replace").decode().lower()
    return any(
        name in map(str.lower, (record_id, *msgspec.json.decode(data, type=_Body).aliases))
        for record_id, data in database.execute(query, (name,))
    )


def _body(record: Record, parts: list[Affected]) -> _Body:
    scores = [*(record.severity or ()), *(score for part in parts for score in part.severity or ())]
    vectors = sorted((s.type, s.score) for s in scores if s.type.startswith("CVSS"))
    label = record.database_specific and record.database_specific.severity
    return _Body(
        aliases=record.aliases or [],
        summary=(record.summary or record.details or "")[:_MAX_SUMMARY],
        label=label if isinstance(label, str) else "",
        vector=vectors[-1][1] if vectors else "",
        ranges=[r.events for part in parts for r in part.ranges or () if r.type != "GIT"],
        versions=[version for part in parts for version in part.versions or ()],
        # Malware is most of the records, and no repair adapts code to it.
        details="" if record.id.startswith("MAL-") else (record.details or "")[:_MAX_DETAILS],
    )
