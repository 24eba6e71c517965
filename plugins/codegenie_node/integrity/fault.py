"""What a rule reports."""

from typing import NamedTuple


class Fault(NamedTuple):
    message: str
    path: str
    line: int | None = None


def listing(names: list[str], limit: int = 3) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
