"""What goes into Temporal's history, which takes 2 MB a payload and 50 MB a workflow."""

import base64
import json
import zlib
from collections.abc import Collection
from dataclasses import astuple, dataclass
from typing import Any

from msgspec.structs import replace

from codegenie.errors import CodegenieError
from codegenie.fleet.listing import Listing
from codegenie.fleet.plan import SCHEMA_VERSION, FleetOutcome, failure
from codegenie.report.documents import to_json
from codegenie.report.documents.fix import FixDocument
from codegenie.report.documents.fleet import ScanOrFix

BATCH = 100
MAX_OUTCOME_BYTES = 256 * 1024
MAX_LIST_BYTES = 1_800_000
_SHORTENED = "Details were left out to fit Temporal's limits. Run this repository by itself."


@dataclass(frozen=True)
class Order:
    """The input of a run, which has all its batches, or of one batch."""

    plan: dict[str, Any]
    heartbeat_s: float
    batches: list[str]
    run: str = ""
    schema_version: int = SCHEMA_VERSION


@dataclass(frozen=True)
class Assignment:
    """The input of an activity."""

    run: str
    plan: dict[str, Any]
    target: list[str]


def pack(value: object) -> bytes:
    return zlib.compress(to_json(value, separators=(",", ":")).encode())


def unpack(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))


def batches_of(listing: Listing, kept: Collection[int] = ()) -> list[str]:
    rows = [
        (position, astuple(target))
        for position, target in enumerate(listing.targets)
        if position not in listing.refused and position not in kept
    ]
    packed = (pack(rows[start : start + BATCH]) for start in range(0, len(rows), BATCH))
    batches = [base64.b64encode(batch).decode() for batch in packed]
    if sum(map(len, batches)) > MAX_LIST_BYTES:
        raise CodegenieError("The list is too long for one run on Temporal.", "Split it.")
    return batches


def rows_of(batch: str) -> list[tuple[int, list[str]]]:
    """Each repository's position in the list, and the fields of its ListedRepository."""
    return [(position, target) for position, target in unpack(base64.b64decode(batch))]


def pack_outcome(outcome: FleetOutcome) -> bytes:
    """No finding is ever dropped: a result that can't be made to fit becomes an error."""
    outcome.transient = False
    if len(data := pack(outcome)) > MAX_OUTCOME_BYTES and outcome.result:
        _shorten(outcome.result)
        data = pack(outcome)
    if len(data) <= MAX_OUTCOME_BYTES:
        return data
    too_large = failure("Its result is too large for Temporal.", "Run it without --temporal.")
    return pack(replace(too_large, branch_at=outcome.branch_at))


def _shorten(result: ScanOrFix) -> None:
    if isinstance(result, FixDocument):
        findings = [*result.fixed, *result.remaining]
        for rejection in result.rejected:
            rejection.gate = None
        for signal in result.gate.signals if result.gate else ():
            signal.details = {}
    else:
        findings = list(result.findings)
    for finding in (*findings, *result.ignored):
        finding.summary, finding.via, finding.line = "", finding.via[:1], None
    result.notes = [*result.notes, _SHORTENED]
