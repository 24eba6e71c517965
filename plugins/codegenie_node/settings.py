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
    """`false` skips the signal."""
    command: str | None = None
    """A shell command to run in place of the usual scripts."""
    env: dict[str, str] = field(default_factory=dict)
    """Variables for this step."""
    timeout_s: Seconds = 900
    """The most seconds that one command may take."""


@dataclass(frozen=True)
class InstallSettings(StepSettings):
    """The install. `command` and `env` are for its scripts, which run after the download."""

    scripts: bool = True
    """`false` leaves install scripts out."""
    overlay: bool = True
    """`false` gives each side a real copy of the dependencies, in place of an overlay mount."""


@dataclass(frozen=True)
class BuildSettings(StepSettings):
    """The build: by default the `build` script."""


@dataclass(frozen=True)
class TestsSettings(StepSettings):
    """The tests: by default the `test` script."""


@dataclass(frozen=True)
class TypecheckSettings:
    """The type check."""

    enabled: bool = True
    """`false` skips the signal."""
    compare: Literal["identity", "count"] = "identity"
    """Whether errors are compared one by one, or only their totals. `--compare` sets it."""
    incremental: bool = True
    """`false` makes `tsc` check every file on every run."""
    projects: list[str] | None = None
    """The tsconfig files to check, in place of those that are found."""
    prepare: str | None = None
    """A shell command that generates types, to run first."""
    env: dict[str, str] = field(default_factory=dict)
    """Variables for `tsc` and for `prepare`."""
    timeout_s: Seconds = 30
    """The most seconds that one run of `tsc` may take."""


@dataclass(frozen=True)
class FixSettings:
    """Which upgrades `fix` may choose."""

    min_release_age_days: Annotated[float, Meta(ge=0, le=3650)] = 3
    """No release that is younger than this is chosen."""
    recipes: tuple[Recipe, ...] = RECIPES
    """The ways to upgrade that may be used."""


TABLES: dict[str, type] = {
    "install": InstallSettings,
    "typecheck": TypecheckSettings,
    "build": BuildSettings,
    "tests": TestsSettings,
    "fix": FixSettings,
}
