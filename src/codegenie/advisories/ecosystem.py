"""A family of packages, and the order of its versions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Position = tuple[Any, ...]
"""A version's place in its ecosystem's order."""
BEFORE_ALL: Position = (0,)


@dataclass(frozen=True)
class Ecosystem:
    name: str
    """As OSV names it."""
    parse_version: Callable[[str], Any]
    """Gives a hashable value that compares as the version does, or None for what is no version."""

    def position(self, version: str) -> Position | None:
        parsed = self.parse_version(version)
        return None if parsed is None else (1, parsed)
