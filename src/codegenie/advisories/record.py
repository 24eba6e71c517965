"""The parts of an OSV record that a scan needs."""

import codecs
from datetime import UTC, datetime
from typing import Any

import msgspec

from codegenie.files import decode

MAX_RECORD_BYTES = 16 * 1024 * 1024


class BadRecord(Exception):
    """Its text says what is wrong."""


class _Package(msgspec.Struct):
    ecosystem: str = ""
    name: str = ""


class _Range(msgspec.Struct):
    type: str
    events: list[dict[str, str]]


class _Score(msgspec.Struct):
    type: str = ""
    score: str = ""


class Affected(msgspec.Struct):
    package: _Package | None = None
    ranges: list[_Range] | None = None
    versions: list[str] | None = None
    severity: list[_Score] | None = None


class _Specific(msgspec.Struct):
    severity: Any = None


class Record(msgspec.Struct):
    id: str
    modified: str = ""
    withdrawn: str | None = None
    summary: str | None = None
    details: str | None = None
    aliases: list[str] | None = None
    severity: list[_Score] | None = None
    affected: list[Affected] | None = None
    database_specific: _Specific | None = None


_DECODER = msgspec.json.Decoder(Record)


def parse_record(data: bytes) -> Record:
    if len(data) > MAX_RECORD_BYTES:
        raise BadRecord(f"it is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")
    marked = data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return _DECODER.decode(decode(data) if marked else data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadRecord(str(error)) from None


def seconds(timestamp: str) -> int:
    """Since 1970; 0 if `timestamp` is none."""
    try:
        moment = datetime.fromisoformat(timestamp)
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        return 0
