"""What codegenie notes at the end of a description, so that it needs no memory of its own."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

MARKER = "<!-- Written by codegenie, which rewrites this description at each update. -->"
_CLOSED = "<!-- codegenie: closed -->"
_PURPOSE = re.compile(r"\s*<!-- codegenie: in /(\S*) it fixes((?: [\w.%~-]+)*) -->")
_MAX_CHARACTERS = 65_000  # GitHub takes 65,536
_MAX_ADVISORIES = 2000


@dataclass(frozen=True)
class Purpose:
    project: str
    """Its folder, from the repository's root."""
    advisories: frozenset[str]


def described(body: str, purpose: Purpose) -> str:
    ids = "".join(f" {quote(name, safe='')}" for name in sorted(purpose.advisories))
    end = f"\n\n{MARKER}"
    if len(purpose.advisories) <= _MAX_ADVISORIES:
        folder = quote(purpose.project, errors="surrogateescape")
        end += f"\n<!-- codegenie: in /{folder} it fixes{ids} -->"
    return body[: _MAX_CHARACTERS - len(end)] + end


def purpose_of(body: str) -> Purpose | None:
    """A package's text can only stand before the last marker. People and bots add theirs after."""
    _, marker, end = body.rpartition(MARKER)
    if not marker or not (found := _PURPOSE.match(end)):
        return None
    folder = unquote(found[1], errors="surrogateescape")
    return Purpose(folder, frozenset(map(unquote, found[2].split())))


def closing(body: str, reason: str) -> str:
    return f"{_CLOSED}\n**codegenie has closed this.** {reason}\n\n---\n\n{body}"


def was_closed_by_codegenie(body: str) -> bool:
    return body.startswith(_CLOSED)
