"""The `[scan]` table of codegenie.toml."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated

from msgspec import Meta

Words = Annotated[str, Meta(pattern=r"\S")]


@dataclass(frozen=True)
class Ignore:
    advisory: Words
    """An id, or an alias such as a CVE's."""
    reason: Words
    expires: date
    """The last day on which it holds."""
    package: str | None = None


@dataclass(frozen=True)
class ScanSettings:
    cve_delta: bool = False
    """Whether the gate downloads advisories where none are passed to it."""
    refresh_hours: Annotated[float, Meta(ge=0)] = 1
    ignore: list[Ignore] = field(default_factory=list)
