"""The order of npm's versions, by SemVer 2.0."""

import re
from functools import lru_cache
from typing import NamedTuple

from codegenie.ext import Ecosystem

MAX_VERSION_LENGTH = 256
Identifiers = tuple[tuple[int, int, str], ...]
_RELEASE: Identifiers = ((2, 0, ""),)
# Advisories hold versions such as `4.0` and `2.0a1`, which must still find their place.
_LENIENT = re.compile(r"[v=\s]*(\d+)(?:\.(\d+))?(?:\.(\d+))?[-.]?([^+\s]*)(?:\+.*)?\s*", re.ASCII)


class Version(NamedTuple):
    """Compares as its version does. Build metadata has no part in that."""

    major: int
    minor: int
    patch: int
    identifiers: Identifiers = _RELEASE

    @classmethod
    def of(cls, major: int, minor: int, patch: int, prerelease: str | None = None) -> "Version":
        parts = prerelease.split(".") if prerelease else ()
        identifiers = tuple((0, int(p), "") if p.isdecimal() else (1, 0, p) for p in parts)
        return cls(major, minor, patch, identifiers or _RELEASE)

    @property
    def is_prerelease(self) -> bool:
        return self.identifiers != _RELEASE


LOWEST = Version(-1, 0, 0)


@lru_cache(maxsize=4096)
def lenient_version(text: str) -> Version | None:
    """None if `text` does not even start like a version."""
    match = _LENIENT.fullmatch(text) if len(text) <= MAX_VERSION_LENGTH else None
    return match and Version.of(int(match[1]), int(match[2] or 0), int(match[3] or 0), match[4])


NPM = Ecosystem("npm", lenient_version)
