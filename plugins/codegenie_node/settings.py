"""The Node plugin's tables of codegenie.toml."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from msgspec import Meta

Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Recipe = Literal["lockfile", "direct", "parent", "override", "major"]
RECIPES: tuple[Recipe, ...] = get_args(Recipe)
"""The ways to upgrade, the least invasive first."""


@dataclass(frozen=True)
class StepSettings:
    enabled: bool = True
    command: str | None = None
    """A shell command to run in place of the usual scripts."""
    env: dict[str, str] = field(default_factory=dict)
    timeout_s: Seconds = 900


@dataclass(frozen=True)
class InstallSettings(StepSettings):
    """`command` and `env` are for the offline step that follows the download."""

    scripts: bool = True
    overlay: bool = True
    """Off, each tree gets a real copy of the dependencies."""


@dataclass(frozen=True)
class BuildSettings(StepSettings):
    pass


@dataclass(frozen=True)
class TestsSettings(StepSettings):
    pass


@dataclass(frozen=True)
class TypecheckSettings:
    enabled: bool = True
    compare: Literal["identity", "count"] = "identity"
    incremental: bool = True
    projects: list[str] | None = None
    """The tsconfig files to check, in place of those that are found."""
    prepare: str | None = None
    """A shell command that generates types, to run first."""
    env: dict[str, str] = field(default_factory=dict)
    timeout_s: Seconds = 30


@dataclass(frozen=True)
class FixSettings:
    min_release_age_days: Annotated[float, Meta(ge=0, le=3650)] = 3
    recipes: tuple[Recipe, ...] = RECIPES


TABLES: dict[str, type] = {
    "install": InstallSettings,
    "typecheck": TypecheckSettings,
    "build": BuildSettings,
    "tests": TestsSettings,
    "fix": FixSettings,
}
