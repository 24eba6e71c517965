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
    hosts: list[str] = field(default_factory=list)
    """The hosts that this step may reach, each a name with an optional port."""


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
class ServiceSettings:
    """A server that starts empty beside each run of the tests, on the jail's loopback."""

    version: str | None = None
    """Such as "15". By default a recent one."""
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    """By default the server's usual one."""
    user: str | None = None
    """An account to create, with all rights."""
    password: str | None = None
    """That account's password."""
    databases: list[str] = field(default_factory=list)
    """Empty databases to create."""
    aliases: list[str] = field(default_factory=list)
    """Host names that also lead to it, such as its name in a compose file."""


@dataclass(frozen=True)
class TestsSettings(StepSettings):
    """The tests: by default the `test` script."""

    scripts: list[str] | None = None
    """The scripts of package.json to run, in place of `test`."""
    services: dict[str, ServiceSettings] = field(default_factory=dict)
    """By name: `postgresql`, `mysql`, `mongodb` or `redis`."""
    setup: list[str] = field(default_factory=list)
    """Shell commands, such as migrations, to run once the services are ready."""
    start: str | None = None
    """A shell command that starts the application, for tests that expect it to be up."""
    port: Annotated[int, Meta(ge=1024, le=65_535)] = 3000
    """The tests begin once the application of `start` listens here."""


@dataclass(frozen=True)
class NodeSettings:
    """Which Node runs the project."""

    version: str | None = None
    """A version or a range. This machine's Node is used if it fits, and else one is downloaded."""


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
    """A shell command that generates types, to run first in place of a framework's generators."""
    env: dict[str, str] = field(default_factory=dict)
    """Variables for the checker and for `prepare`."""
    hosts: list[str] = field(default_factory=list)
    """The hosts that `prepare` and other generators may reach."""
    timeout_s: Seconds = 30
    """The most seconds that one run of the checker may take."""


@dataclass(frozen=True)
class UpgradeSettings:
    """The checks of a patch that moves a locked package."""

    enabled: bool = True
    """`false` skips the signal."""
    timeout_s: Seconds = 120
    """The most seconds for loading the project's modules on one side. The rest are left out."""


@dataclass(frozen=True)
class FixSettings:
    """Which upgrades `fix` may choose."""

    min_release_age_days: Annotated[float, Meta(ge=0, le=3650)] = 3
    """No release that is younger than this is chosen. If you set it, `supply_chain` holds every
    patch to it."""
    recipes: tuple[Recipe, ...] = RECIPES
    """The ways to upgrade that may be used."""


TABLES: dict[str, type] = {
    "node": NodeSettings,
    "install": InstallSettings,
    "typecheck": TypecheckSettings,
    "build": BuildSettings,
    "tests": TestsSettings,
    "upgrade": UpgradeSettings,
    "fix": FixSettings,
}
