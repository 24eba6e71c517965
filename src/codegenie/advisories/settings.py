"""The `[scan]` table of codegenie.toml."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated

from msgspec import Meta

Words = Annotated[str, Meta(pattern=r"\S")]


@dataclass(frozen=True)
class Ignore:
    """An advisory that is not counted, for a time."""

    advisory: Words
    """An id, or an alias such as a CVE's."""
    reason: Words
    """Why it does not matter here. Reports show it."""
    expires: date
    """The last day on which it holds."""
    package: str | None = None
    """Ignore it for this package alone."""


@dataclass(frozen=True)
class ScanSettings:
    """Advisories, for `scan`, `fix` and the signal `cve_delta`."""

    cve_delta: bool = False
    """Whether the gate downloads advisories where none are passed to it."""
    refresh_hours: Annotated[float, Meta(ge=0)] = 1
    """How old downloaded advisories may be before they are brought up to date."""
    exclude: list[Words] = field(default_factory=list)
    """Folders and lockfiles to leave out, such as fixtures, as patterns of .gitignore."""
    ignore: list[Ignore] = field(default_factory=list)
    """Advisories to leave out, each a `[[scan.ignore]]` table."""
    vex: list[Words] = field(default_factory=list)
    """OpenVEX files, from the project's folder. What they call not affected or fixed is ignored."""
    vex_products: list[Words] = field(default_factory=list)
    """Other names by which VEX statements mean this project, such as its image's purl."""
