"""Reading OpenVEX 0.2.0: what people have stated about advisories in their products."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

import msgspec

from codegenie.errors import CodegenieError
from codegenie.files import decode, parse_json_object
from codegenie.text import one_line

CONTEXT = "https://openvex.dev/ns/v0.2.0"
MAX_VEX_BYTES = 16 * 1024 * 1024
REMEDY = "Give a document in the format of OpenVEX 0.2.0."
Status = Literal["not_affected", "affected", "fixed", "under_investigation"]
Justification = Literal[
    "component_not_present",
    "vulnerable_code_not_present",
    "vulnerable_code_not_in_execute_path",
    "vulnerable_code_cannot_be_controlled_by_adversary",
    "inline_mitigations_already_exist",
]


class _Identifiers(msgspec.Struct, frozen=True):
    purl: str = ""


class Product(msgspec.Struct, frozen=True, rename={"id": "@id"}, forbid_unknown_fields=True):
    """A misspelt `subcomponents` would widen a statement to the whole product, so it is refused."""

    id: str = ""
    identifiers: _Identifiers = _Identifiers()
    subcomponents: "tuple[Product, ...]" = ()
    hashes: object = None
    supplier: object = None

    @property
    def names(self) -> list[str]:
        """A purl is the more exact, where there is one."""
        return [name.strip() for name in (self.identifiers.purl, self.id) if name.strip()]


class _Vulnerability(msgspec.Struct):
    name: str
    aliases: tuple[str, ...] = ()


class _Statement(msgspec.Struct):
    vulnerability: _Vulnerability
    status: Status
    products: tuple[Product, ...] = ()
    justification: Justification | None = None
    impact_statement: str = ""
    timestamp: str = ""
    last_updated: str = ""


class _Document(msgspec.Struct):
    statements: list[_Statement]
    timestamp: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Statement:
    source: str
    """Its file."""
    names: tuple[str, ...]
    """The advisory's id, and its aliases."""
    products: tuple[Product, ...]
    status: Status
    justification: Justification | None
    impact: str
    made: datetime

    @property
    def excuses(self) -> bool:
        return self.status in ("not_affected", "fixed")


def parse_vex(data: bytes, name: str) -> list[Statement]:
    """In the file's order. Errors call the file `name`."""
    raw = parse_json_object(decode(data), name)
    if str(raw.get("@context")).rstrip("/") not in (CONTEXT, CONTEXT.rpartition("/")[0]):
        raise CodegenieError(f'{name} does not have the "@context" {CONTEXT}.', REMEDY)
    try:
        document = msgspec.convert(raw, _Document)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise CodegenieError(f"{name} is not valid: {one_line(str(error))}.", REMEDY) from None
    statements = []
    for number, one in enumerate(document.statements, 1):
        place = f"Statement {number} of {name}"
        if one.status == "not_affected" and not (one.justification or one.impact_statement.strip()):
            raise CodegenieError(
                f"{place} says not_affected, but not why.",
                "Give it a justification or an impact_statement.",
            )
        names = (one.vulnerability.name, *one.vulnerability.aliases)
        statements.append(
            Statement(
                source=name,
                names=tuple(name.strip() for name in names),
                products=one.products,
                status=one.status,
                justification=one.justification,
                impact=one.impact_statement.strip(),
                made=_moment(one.last_updated or one.timestamp or document.timestamp, place),
            )
        )
    return statements


def _moment(timestamp: str, place: str) -> datetime:
    try:
        moment = datetime.fromisoformat(timestamp.strip().upper())
    except ValueError:
        found = f"the timestamp {one_line(timestamp, 50)!r}" if timestamp else "no timestamp"
        raise CodegenieError(
            f"{place} has {found}.", "Give it, or the document, one such as 2025-01-31T12:00:00Z."
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC)
