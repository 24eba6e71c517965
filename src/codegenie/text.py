"""Text for people: progress, wording helpers, and making untrusted text safe to show."""

import re
from collections.abc import Callable, Iterable, Sequence

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
Progress = Callable[[str], None]
"""Told, in a few words, what is taking time now."""


def printable(text: str) -> str:
    """`text` without terminal escapes, control characters or direction overrides."""
    return _UNPRINTABLE.sub("\ufffd", _ESCAPE_SEQUENCE.sub("", text.replace("\r\n", "\n")))


def one_line(text: str, limit: int = 300) -> str:
    """Printable `text` on a single line of at most `limit` characters."""
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def tail(text: str, lines: int = 20) -> str:
    """The last lines of a program's output that say something, printable."""
    kept = [line.rstrip()[:300] for line in printable(text[-20_000:]).split("\n") if line.strip()]
    return "\n".join(kept[-lines:])


def plural(count: int, noun: str, many: str | None = None) -> str:
    """Such as "1 file" or "2 files"."""
    return f"{count} {noun if count == 1 else many or noun + 's'}"


def first_few(names: Sequence[str], most: int = 5) -> str:
    """Such as "a, b, and 3 more"."""
    more = f", and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def several(values: Iterable[str]) -> tuple[str, ...]:
    """A lone string is one value, not its letters."""
    return (values,) if isinstance(values, str) else tuple(values)


def ignore(_: object) -> None:
    """A Listener or Progress for callers that want none."""


def missing_path(path: object) -> str:
    """For an error on a path that is not there. It may be a URL with a password."""
    if re.search("[:@?#%&;=]", str(path)):
        return "<a URL, which may hold a password>"
    return str(path) or "''"
