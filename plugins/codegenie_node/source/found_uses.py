"""What a search for uses finds."""

from dataclasses import dataclass
from typing import Literal

Method = Literal["scip", "imports"]
Position = tuple[int, int]
"""A line and a column from 0. The column counts UTF-16 units, as the compiler does."""


@dataclass(frozen=True, order=True)
class Use:
    path: str
    line: int
    symbol: str
    """Such as `Client.send`. For the module as a whole, the name that it is imported by."""
    source: str
    """The line, printable and cut to length."""


@dataclass(frozen=True)
class Uses:
    package: str
    method: Method
    reason: str | None
    """Why the method is `imports`."""
    uses: tuple[Use, ...]
    notes: tuple[str, ...] = ()
    """What may be missing, and why."""
