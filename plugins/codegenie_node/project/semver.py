"""Versions and ranges, read as npm reads a dependency's. Nothing here raises on odd input."""

import operator
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from codegenie.ext import Ecosystem

MAX_VERSION_LENGTH = 256
Identifiers = tuple[tuple[int, int, str], ...]
_RELEASE: Identifiers = ((2, 0, ""),)
# Advisories hold versions such as `4.0` and `2.0a1`, which must still find their place.
_LENIENT = re.compile(r"[v=\s]*(\d+)(?:\.(\d+))?(?:\.(\d+))?[-.]?([^+\s]*)(?:\+.*)?\s*", re.ASCII)
MAX_RANGE_LENGTH = 4096
_MAX_NUMBER = 2**53 - 1
_WORDS = r"[0-9A-Za-z-]++(?:\.[0-9A-Za-z-]++)*+"
_SUFFIX = rf"(?:-?({_WORDS}))?(?:\+{_WORDS})?"
_PART = r"([0-9]{1,256}+|[xX*])"
_PARTIAL = rf"[v= ]*+{_PART}(?:\.{_PART}(?:\.{_PART}{_SUFFIX})?)?"
_VERSION = re.compile(rf"[v=\s]*+([0-9]++)\.([0-9]++)\.([0-9]++){_SUFFIX}")
_COMPARATOR = re.compile(rf"(\^|~>?|[<>]?=?){_PARTIAL}")
_HYPHEN = re.compile(rf"(?P<low>{_PARTIAL}) - (?P<high>{_PARTIAL})")
_GAP = re.compile(r"(?<=[<>=]) (?=[v=]*+[0-9xX*])|(?<=[~^]) |(?<=~>) ")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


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
_Bounds = tuple[tuple[str, Version], ...]
"""Comparisons that must all hold."""
_NOTHING: _Bounds = (("<", Version.of(0, 0, 0, "0")),)


@lru_cache(maxsize=4096)
def lenient_version(text: str) -> Version | None:
    """None if `text` does not even start like a version."""
    match = _LENIENT.fullmatch(text) if len(text) <= MAX_VERSION_LENGTH else None
    return match and Version.of(int(match[1]), int(match[2] or 0), int(match[3] or 0), match[4])


NPM = Ecosystem("npm", lenient_version)


@lru_cache(maxsize=8192)
def parse_version(text: str) -> Version | None:
    match = _VERSION.fullmatch(text.strip()) if len(text) <= MAX_VERSION_LENGTH else None
    version = match and Version.of(int(match[1]), int(match[2]), int(match[3]), match[4])
    return version if version and max(version[:3]) <= _MAX_NUMBER else None


def is_version(text: str) -> bool:
    return parse_version(text) is not None


def version_key(text: str) -> Version:
    """A sort key. What is no version sorts first."""
    return parse_version(text) or LOWEST


def line_of(version: str) -> tuple[int, int]:
    """Versions of one line promise to be compatible."""
    major, minor, *_ = version_key(version)
    return major, 0 if major else minor


def is_newer(version: str, than: str) -> bool:
    return version_key(version) > version_key(than)


def lowest_versions(range_: str) -> set[str]:
    """Where each part of a range starts."""
    numbers = re.findall(r"(\d+)(?:\.(\d+))?(?:\.(\d+))?", range_)
    versions = (".".join(part or "0" for part in parts) for parts in numbers)
    return {version for version in versions if satisfies(version, range_)}


def is_range(text: str) -> bool:
    return bool(_alternatives(text))


@lru_cache(maxsize=65536)
def satisfies(version: str, range_: str) -> bool:
    """A prerelease is in range only if the range names a prerelease of the same three numbers."""
    parsed = parse_version(version)
    return parsed is not None and any(_admits(bounds, parsed) for bounds in _alternatives(range_))


def intersects(first: str, second: str) -> bool:
    """Whether some version could be in both ranges."""
    return any(
        _admits(left, lowest) and _admits(right, lowest)
        for left in _alternatives(first)
        for right in _alternatives(second)
        for lowest in _corners(left + right)
    )


def _corners(bounds: _Bounds) -> Iterable[Version]:
    """The versions among which the lowest one within `bounds` must be."""
    yield Version(0, 0, 0)
    for _, version in bounds:
        major, minor, patch, identifiers = version
        yield from (version, Version(major, minor, patch), Version(major, minor, patch + 1))
        if version.is_prerelease:
            yield Version(major, minor, patch, (*identifiers, (0, 0, "")))
            yield Version.of(major, minor, patch, "0")


def _admits(bounds: _Bounds, version: Version) -> bool:
    return all(_OPERATORS[sign](version, bound) for sign, bound in bounds) and (
        not version.is_prerelease
        or any(bound.is_prerelease and bound[:3] == version[:3] for _, bound in bounds)
    )


@lru_cache(maxsize=8192)
def _alternatives(text: str) -> tuple[_Bounds, ...]:
    """Empty if `text` is no range. Like npm, this passes over words that it can't read."""
    if len(text) > MAX_RANGE_LENGTH:
        return ()
    found = []
    for alternative in (" ".join(part.split()) for part in text.split("||")):
        if hyphen := _HYPHEN.fullmatch(alternative):
            alternative = f">={hyphen['low'].lstrip('v= ')} <={hyphen['high'].lstrip('v= ')}"
        words = _GAP.sub("", alternative or "*").split(" ")
        if matches := [match for word in words if (match := _COMPARATOR.fullmatch(word))]:
            bounds = (bound for match in matches for bound in _bounds(match))
            found.append(tuple(bound for bound in bounds if bound != (">=", Version(0, 0, 0))))
    if any(max(version[:3]) > _MAX_NUMBER for bounds in found for _, version in bounds):
        return ()
    return ((),) if () in found else tuple(found)


def _bounds(comparator: re.Match[str]) -> _Bounds:
    sign, *parts, prerelease = comparator.groups()
    numbers: list[int] = []
    for part in parts:
        if not (part and part.isdecimal()):
            break
        numbers.append(int(part))
    if not numbers:
        return _NOTHING if sign in ("<", ">") else ()
    exact = len(numbers) == 3
    major, minor, patch = [*numbers, 0, 0][:3]
    low = Version.of(major, minor, patch, prerelease if exact else None)
    if sign == "^":
        held = next((index + 1 for index, number in enumerate(numbers) if number), len(numbers))
        return (">=", low), ("<", _after(numbers[:held], "0"))
    if sign.startswith("~"):
        return (">=", low), ("<", _after(numbers[:2], "0"))
    if exact:
        return ((sign, low),) if sign in _OPERATORS else ((">=", low), ("<=", low))
    from_here, up_to_end = (">=", low), ("<", _after(numbers, "0"))
    return {
        ">": ((">=", _after(numbers)),),
        ">=": (from_here,),
        "<": (("<", Version.of(major, minor, patch, "0")),),
        "<=": (up_to_end,),
    }.get(sign, (from_here, up_to_end))


def _after(numbers: list[int], prerelease: str | None = None) -> Version:
    """The first version that does not start with `numbers`."""
    major, minor, patch = [*numbers[:-1], numbers[-1] + 1, 0, 0][:3]
    return Version.of(major, minor, patch, prerelease)
