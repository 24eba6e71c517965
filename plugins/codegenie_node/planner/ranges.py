"""Rewriting a range in the style that its author chose."""

import re

from codegenie_node.project.semver import satisfies, version_key
from codegenie_node.project.spec import parse_spec

_SIMPLE = re.compile(r"((?:[\^~=]|~>)? *v?)(\d+(?:\.(?:\d+|[xX*])){0,2})([-+][\w.+-]+)?")


def range_of(spec: str) -> str:
    """A tag takes any version, as far as a lockfile goes."""
    parsed = parse_spec(spec)
    return parsed.target if parsed.kind == "range" else "*"


def widen(spec: str, version: str) -> str:
    """`spec` if it admits `version`, else its like that starts there."""
    old = range_of(spec)
    if satisfies(version, old):
        return spec
    new = f"^{version}"
    if match := _SIMPLE.fullmatch(old):
        parts = zip(match[2].split("."), version.split(".", 2), strict=False)
        new = match[1] + ".".join(ours if theirs.isdecimal() else theirs for theirs, ours in parts)
        new = new if satisfies(version, new) else match[1] + version
    return spec.strip().removesuffix(old) + new


def with_range(spec: str, range_: str) -> str:
    """`range_`, for the same package as `spec` if that is an alias."""
    alias = parse_spec(spec).alias
    return f"npm:{alias}@{range_}" if alias else range_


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
