"""The patterns of `include` and `exclude`.

Each wildcard but the last takes its earliest match for good, so no pattern can take long.
"""

import re
from collections.abc import Iterable

_NOT_PACKAGES = r"(?!(?:node_modules|bower_components|jspm_packages)(?:/|\Z))"
_NOT_HIDDEN = r"(?!\.)"
_NOT_PARENT = r"(?!\.\.(?:/|\Z))"


def include_pattern(specs: Iterable[str]) -> re.Pattern[str]:
    """Matches a path, with a slash before it, if one of `specs` takes it in."""
    patterns = []
    for spec in specs:
        parts = _parts(spec)
        if not parts or not re.search(r"[.*?]", parts[-1]) or parts[-1] == "..":
            parts += ["**", "*"]
        if parts[-1] != "**":
            minified = "" if "*" not in parts[-1] or ".min." in parts[-1] else r"(?<!\.min\.js)"
            patterns.append(_path(parts, _NOT_HIDDEN + _NOT_PACKAGES) + minified + r"\Z")
    return re.compile("|".join(patterns) or "(?!)")


def exclude_pattern(specs: Iterable[str]) -> re.Pattern[str]:
    """Matches a path, with a slash before it, if one of `specs` names it or a folder above it."""
    return re.compile("|".join(_path(_parts(spec), "") for spec in specs) or "(?!)")


def _parts(spec: str) -> list[str]:
    return [] if spec == "." else spec.split("/")


def _path(parts: list[str], guard: str) -> str:
    runs = [""]
    for part in parts:
        if part == "**":
            runs.append("")
        else:
            runs[-1] += _name(part, guard)
    folders = f"(?:/{_NOT_PARENT}{guard}[^/]++)*?"
    middle = "".join(f"(?>{folders}{run})" for run in runs[1:-1])
    return runs[0] + (middle + folders + runs[-1] if len(runs) > 1 else "")


def _name(part: str, guard: str) -> str:
    pieces = [re.escape(piece).replace(r"\?", "[^/]") for piece in part.split("*")]
    body = pieces[0]
    if len(pieces) > 1:
        body += "".join(f"(?>[^/]*?{piece})" for piece in pieces[1:-1]) + "[^/]*" + pieces[-1]
    if part.startswith(("*", "?")):
        body = _NOT_PARENT + guard + body
    elif guard and ("*" in part or "?" in part):
        body = _NOT_PACKAGES + body
    return rf"/{body}(?=/|\Z)"
