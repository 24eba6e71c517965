"""What goes into Temporal's history, which takes 2 MB a payload and 50 MB a workflow."""

import base64
import json
import zlib
from dataclasses import astuple, dataclass
from typing import Any

from codegenie.errors import CodegenieError
from codegenie.fleet.listing import Listing
from codegenie.fleet.plan import SCHEMA_VERSION, TRANSIENT, Outcome, failure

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
class Item:
    """The input of an activity."""

    run: str
    plan: dict[str, Any]
    target: list[str]


def pack(value: object) -> bytes:
    return zlib.compress(json.dumps(value, separators=(",", ":")).encode())


def unpack(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))


def batches_of(listing: Listing) -> list[str]:
    positions = [one for one in range(len(listing.targets)) if one not in listing.refused]
    groups = (positions[start : start + BATCH] for start in range(0, len(positions), BATCH))
    packed = (pack([(one, astuple(listing.targets[one])) for one in group]) for group in groups)
    batches = [base64.b64encode(batch).decode() for batch in packed]
    if sum(map(len, batches)) > MAX_LIST_BYTES:
        raise CodegenieError("The list is too long for one run on Temporal.", "Split it.")
    return batches


def rows_of(batch: str) -> list[tuple[int, list[str]]]:
    """Each repository's position in the list, and the fields of its Target."""
    return [(position, target) for position, target in unpack(base64.b64decode(batch))]


def pack_outcome(outcome: Outcome) -> bytes:
    """No finding is ever dropped: a result that can't be made to fit becomes an error."""
    outcome.pop(TRANSIENT, None)
    if len(data := pack(outcome)) <= MAX_OUTCOME_BYTES:
        return data
    if result := outcome["result"]:
        for rejection in result.get("rejected", ()):
            rejection["gate"] = None
        for signal in (result.get("gate") or {}).get("signals", ()):
            signal["details"] = {}
        for name in ("findings", "fixed", "remaining", "ignored"):
            for finding in result.get(name, ()):
                finding |= {"summary": "", "via": finding["via"][:1], "line": None}
        result["notes"].append(_SHORTENED)
        if len(data := pack(outcome)) <= MAX_OUTCOME_BYTES:
            return data
    error = CodegenieError("Its result is too large for Temporal.", "Run it without --temporal.")
    return pack(outcome | failure(error))
