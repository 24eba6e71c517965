"""What plugins add to a branch of upgrades: its rebuilt bundles, and notes for its reviewer."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from codegenie.plugins.upgrades import Move


@dataclass(frozen=True)
class Bundle:
    """Committed build output that holds code of a package that was upgraded."""

    path: str
    """Its folder or file, from the repository's root."""
    rebuilt: bool
    """If not, the old code may still ship."""
    message: str
    """What was done. Or why not, and what a person can do."""
    packages: tuple[str, ...] = ()
    """Those whose old code it may hold. Empty if that may be any."""

    def may_ship(self, package: str) -> bool:
        return not self.rebuilt and (not self.packages or package in self.packages)

    def __str__(self) -> str:
        state = "is rebuilt" if self.rebuilt else "may still hold the vulnerable code"
        return f"`{self.path}` {state}. {self.message}"


@dataclass(frozen=True)
class Rebuild:
    bundles: tuple[Bundle, ...] = ()
    files: Mapping[str, bytes | None] = field(default_factory=dict)
    """Those that change, from the project's folder. None deletes a file."""


@dataclass(frozen=True)
class BreakingChange:
    version: str
    text: str


@dataclass(frozen=True)
class Changelog:
    """What a package's own changelog says of the releases that a move takes in."""

    move: Move
    file: str = ""
    breaking: tuple[BreakingChange, ...] = ()
    gap: str = ""
    """Why `breaking` may not be all, such as "it ships no changelog"."""
