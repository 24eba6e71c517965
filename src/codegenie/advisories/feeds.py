"""The lists of CVEs that say what attackers exploit: CISA's KEV catalog, and FIRST's EPSS."""

import gzip
import hashlib
import io
import re
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from codegenie.errors import CodegenieError
from codegenie.files import decode, parse_json_object
from codegenie.text import one_line

MAX_FEED_BYTES = 64 * 1024 * 1024
_CVE = re.compile(r"CVE-(\d{4})-(\d{1,14})", re.ASCII | re.IGNORECASE)
_DAY = r"(\d{4}-\d\d-\d\d)"
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class FeedData:
    """Which edition of a feed a result was ranked by."""

    source: str
    records: int
    published: str | None
    """The day that it names, as 2025-01-31."""


class Table(msgspec.Struct, frozen=True):
    """A number for each CVE. It is packed and sorted, so that loading 300,000 takes no time."""

    published: str | None
    cves: bytes
    values: bytes

    @classmethod
    def of(cls, published: str | None, values: dict[int, float]) -> "Table":
        cves = array("Q", sorted(values))
        return cls(published, cves.tobytes(), array("d", map(values.__getitem__, cves)).tobytes())

    @property
    def records(self) -> int:
        return len(memoryview(self.cves).cast("Q"))

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.msgpack.encode(self)).hexdigest()

    def get(self, name: str) -> float | None:
        cves, number = memoryview(self.cves).cast("Q"), _number(name)
        place = bisect_left(cves, number or 0)
        found = place < len(cves) and cves[place] == number
        return memoryview(self.values).cast("d")[place] if found else None


@dataclass(frozen=True, kw_only=True)
class Feed:
    title: str
    flag: str
    variable: str
    """In the environment, for a mirror."""
    url: str
    parse_text: Callable[[str, str], Table]

    @property
    def remedy(self) -> str:
        return f"Pass {self.flag} with the path or the URL of {self.url.rpartition('/')[2]}."

    def parse(self, data: bytes, name: str) -> Table:
        """It may be compressed with gzip. Errors call the file `name`."""
        try:
            table = self.parse_text(decode(_unpacked(data, name)), name)
        except CodegenieError as error:
            raise CodegenieError(error.problem, self.remedy) from None
        if not table.records:  # which would read as "nothing is exploited"
            raise CodegenieError(f"{name} lists no CVE.", self.remedy)
        return table


def _unpacked(data: bytes, name: str) -> bytes:
    if data.startswith(_GZIP):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FEED_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise CodegenieError(f"Can't unpack {name}: {one_line(str(error))}.") from None
    if len(data) > MAX_FEED_BYTES:
        raise CodegenieError(f"{name} is larger than the limit of {MAX_FEED_BYTES >> 20} MiB.")
    return data


def _number(cve: str) -> int | None:
    found = _CVE.fullmatch(cve.strip())
    return int(found[1]) * 10**14 + int(found[2]) if found else None


class _Entry(msgspec.Struct, rename={"cve": "cveID"}):
    cve: str


class _Catalog(msgspec.Struct, rename={"released": "dateReleased"}):
    vulnerabilities: list[_Entry]
    released: str = ""


def _kev(text: str, name: str) -> Table:
    try:
        catalog = msgspec.convert(parse_json_object(text, name), _Catalog)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise CodegenieError(f"{name} is not a KEV catalog: {one_line(str(error))}.") from None
    listed = {}
    for entry in catalog.vulnerabilities:
        if (number := _number(entry.cve)) is None:
            raise CodegenieError(f"{name} lists {one_line(entry.cve, 40)!r}, which is no CVE.")
        listed[number] = 1.0
    day = re.match(_DAY, catalog.released)
    return Table.of(day and day[1], listed)


def _epss(text: str, name: str) -> Table:
    import csv

    reader = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    rows = (row for row in reader if "".join(row).strip() and not row[0].startswith("#"))
    scores: dict[int, float] = {}
    try:
        header = [cell.strip().lower() for cell in next(rows, [])]
        if not {"cve", "epss"} <= set(header):
            raise CodegenieError(f"{name} does not start with the columns `cve,epss`.")
        cve_at, score_at = header.index("cve"), header.index("epss")
        for row in rows:
            if len(row) != len(header):
                raise ValueError
            number, score = _number(row[cve_at]), float(row[score_at])
            if number is None or not 0 <= score <= 1:
                raise ValueError
            scores[number] = max(score, scores.get(number, 0))
    except (csv.Error, ValueError):
        problem = "is not a row with a CVE and a score from 0 to 1"
        raise CodegenieError(f"Line {reader.line_num} of {name} {problem}.") from None
    day = re.search(f"score_date:{_DAY}", text[:1000])
    return Table.of(day and day[1], scores)


KEV = Feed(
    title="KEV catalog",
    flag="--kev",
    variable="CODEGENIE_KEV_URL",
    url="https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json",
    parse_text=_kev,
)
EPSS = Feed(
    title="EPSS data",
    flag="--epss",
    variable="CODEGENIE_EPSS_URL",
    url="https://epss.empiricalsecurity.com/epss_scores-current.csv.gz",
    parse_text=_epss,
)
