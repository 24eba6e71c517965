"""The hashes that lockfiles record."""

import re

Hashes = frozenset[tuple[str, str]]
"""Pairs of an algorithm and a digest."""

_STRENGTH = {"sha1": 1, "sha256": 2, "sha384": 3, "sha512": 4}
_SUBRESOURCE = re.compile(r"(sha(?:1|256|384|512))-([A-Za-z0-9+/]+)=*(?:\?.*)?")
# Yarn 2 and later hash an archive of their own, whose format the prefix names.
_YARN = re.compile(r"(yarn\w*)-(\w+)")


def parse_hashes(integrity: str | None) -> Hashes:
    """What no package manager would check is left out."""
    matches = (_SUBRESOURCE.fullmatch(w) or _YARN.fullmatch(w) for w in (integrity or "").split())
    return frozenset((match[1], match[2]) for match in matches if match)


def strongest(hashes: Hashes) -> str | None:
    """The standard algorithm that a package manager would check."""
    algorithms = (algorithm for algorithm, _ in hashes if algorithm in _STRENGTH)
    return max(algorithms, key=_STRENGTH.__getitem__, default=None)


def is_weaker(algorithm: str, other: str) -> bool:
    return _STRENGTH[algorithm] < _STRENGTH[other]
