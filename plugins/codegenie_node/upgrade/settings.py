"""The `[fix]` table of codegenie.toml."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta


@dataclass(frozen=True)
class FixSettings:
    min_release_age_days: Annotated[float, Meta(ge=0, le=3650)] = 3
    recipes: tuple[Literal["lockfile", "direct", "parent", "override", "major"], ...] = (
        "lockfile",
        "direct",
        "parent",
        "override",
        "major",
    )
