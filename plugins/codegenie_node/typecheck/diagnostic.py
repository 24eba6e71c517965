"""One error of a type checker."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str
    path: str | None = None
    """From the project's folder. Errors about the whole program have none."""
    line: int | None = None
    column: int | None = None
    source: str = ""
    """The line's text, without white space."""

    @property
    def is_in_code(self) -> bool:
        return self.path is not None and not self.path.endswith(".json")
