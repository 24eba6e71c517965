"""What a rule of the `upgrade` signal gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """Something that works at the base and not at the head."""

    message: str
    """Starts with the package and both versions, and says what each side did."""
    path: str | None = None
    line: int | None = None
    guessed: bool = False
    """Whether its package is only the likeliest cause."""


@dataclass(frozen=True)
class NotChecked:
    """It is reported, and blocks nothing."""

    reason: str
    """What could not be checked, and why."""
    caveat: str = ""
    """Why it lowers the confidence, if it does."""


Outcome = Fault | NotChecked
