"""Bringing an index up to date with OSV's export, in a draft that replaces it in one step."""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from codegenie.advisories.archive import BadArchive, read_zip
from codegenie.advisories.fetch import NotFound, fetch
from codegenie.advisories.index import Writer, read_facts, writing
from codegenie.advisories.record import MAX_RECORD_BYTES, BadRecord, parse_record, seconds
from codegenie.cache import scratch_folder
from codegenie.errors import CodegenieError
from codegenie.text import Progress, one_line

MAX_SINGLE_FETCHES = 1000
"""Past this many changed records, the whole export is quicker."""
_PARALLEL = 8
_BAR = 10
_CHANGED = """
SELECT id, listed.modified FROM listed LEFT JOIN records USING (id)
    WHERE records.modified IS NULL OR records.modified < listed.modified
UNION ALL SELECT id, 0 FROM records WHERE id NOT IN (SELECT id FROM listed)
LIMIT ?
"""


class _NeedsAll(Exception):
    pass


def update(index: Path, url: str, ecosystem: str, progress: Progress) -> None:
    """After an error, `index` is as it was. Its modification time is that of the last success."""
    with scratch_folder() as scratch:
        job = _Update(index, url, ecosystem, scratch, read_facts(index) or {}, progress)
        try:
            draft = job.changed_records()
        except (_NeedsAll, BadRecord):
            draft = job.all_records()
        if draft:
            draft.replace(index)
        os.utime(index)


@dataclass
class _Update:
    index: Path
    url: str
    ecosystem: str
    scratch: Path
    facts: dict[str, Any]
    progress: Progress
    _shown: int = -1

    def all_records(self) -> Path | None:
        url, archive, draft = f"{self.url}/all.zip", self.scratch / "zip", self.scratch / "all"
        etag = fetch(url, archive, self.facts.get("zip_etag", ""), self._show)
        if etag is None:
            return None
        self.progress("Indexing advisories")
        unreadable = 0
        with writing(draft, self.ecosystem, url) as writer:
            try:
                for _, data in read_zip(archive):
                    try:
                        writer.add(parse_record(data))
                    except BadRecord:  # which the user can't mend, so the report tells of it
                        unreadable += 1
            except BadArchive as error:
                raise CodegenieError(f"Can't read {url}: {one_line(str(error))}.") from None
            writer.note(zip_etag=etag, unreadable=unreadable)
        return draft

    def changed_records(self) -> Path | None:
        if not self.facts:
            raise _NeedsAll
        self.progress("Checking for new advisories")
        listing, draft = self.scratch / "listing", self.scratch / "changed"
        try:
            etag = fetch(f"{self.url}/modified_id.csv", listing, self.facts.get("list_etag", ""))
        except NotFound:
            raise _NeedsAll from None
        if etag is None:
            return None
        shutil.copyfile(self.index, draft)
        with writing(draft, self.ecosystem, self.url) as writer:
            changed = _changed(writer, listing)
            if len(changed) > MAX_SINGLE_FETCHES:
                raise _NeedsAll
            # The file of a record that leaves the export may stay, so only the whole can tell.
            complete = all(changed.values())
            if not complete and (whole := self.all_records()):
                return whole
            for record_id, path in zip(changed, self._fetch(changed), strict=True):
                if path:
                    with path.open("rb") as file:
                        record = parse_record(file.read(MAX_RECORD_BYTES + 1))
                    writer.add(record)
                    complete &= seconds(record.modified) >= changed[record_id]
                else:
                    writer.remove(record_id)
                    complete = False
            # A list that runs ahead of its files must be read again, even if it stays the same.
            writer.note(list_etag=etag if complete else "")
        return draft

    def _fetch(self, ids: dict[str, int]) -> list[Path | None]:
        def download(number: int, record_id: str) -> Path | None:
            path = self.scratch / f"record-{number}"
            try:
                fetch(f"{self.url}/{quote(record_id, safe='')}.json", path)
            except NotFound:
                return None
            return path

        pool = ThreadPoolExecutor(_PARALLEL)
        try:
            return list(pool.map(download, range(len(ids)), ids))
        finally:
            pool.shutdown(cancel_futures=True)

    def _show(self, done: int, total: int) -> None:
        if (step := done * _BAR // total) != self._shown:
            self._shown = step
            bar = "█" * step + "░" * (_BAR - step)
            self.progress(f"Downloading advisories {bar} {done / 1e6:.0f} of {total / 1e6:.0f} MB")


def _changed(writer: Writer, listing: Path) -> dict[str, int]:
    """Ids that are new, modified or gone, each with the time that the list gives it, or 0."""
    database = writer.database
    database.execute("CREATE TEMP TABLE listed (id TEXT PRIMARY KEY, modified) WITHOUT ROWID")
    database.executemany("INSERT OR IGNORE INTO listed VALUES (?, ?)", _rows(listing))
    return dict(database.execute(_CHANGED, (MAX_SINGLE_FETCHES + 1,)))


def _rows(listing: Path) -> Iterator[tuple[str, int]]:
    with listing.open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(1024):
            timestamp, _, record_id = line.strip().partition(",")
            if record_id and (modified := seconds(timestamp)):
                yield record_id, modified
            elif line.strip():
                raise _NeedsAll
