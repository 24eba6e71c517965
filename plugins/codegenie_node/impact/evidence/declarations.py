"""How a package's type declarations differ, with what the project uses first."""

import difflib
import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

_COMMENT = re.compile(r"^[ \t]*/\*(?s:.)*?(?:\*/|\Z)|^[ \t]*//.*", re.MULTILINE)
_WORD = re.compile(r"[\w$]+")
_LOADING = ("type", "main", "types", "typings", "exports")
_MAX_COMPARED_LINES = 5000
"""difflib may take quadratic time."""
_HUNK_LINES = 60


def entry_points(manifest: Mapping[str, object]) -> str:
    return json.dumps({key: manifest[key] for key in _LOADING if key in manifest}, indent=1)


def declaration_diff(
    old: Mapping[str, str], new: Mapping[str, str], symbols: Collection[str]
) -> str:
    """Both map a path to its text. Comments are left out, and so is a second copy of a file."""
    before, after = _distinct(old), _distinct(new)
    gone = {_stem(path): path for path in before if path not in after}
    hunks = []
    for path, lines in after.items():
        earlier = path if path in before else gone.pop(_stem(path), "")
        hunks += [(path, hunk) for hunk in _hunks(before.pop(earlier, ()), lines)]
    hunks += [(path, hunk) for path, lines in before.items() for hunk in _hunks(lines, ())]

    def rank(change: tuple[str, str]) -> tuple[bool, int]:
        path, hunk = change
        return path != "package.json", -len(set(_WORD.findall(hunk)).intersection(symbols))

    return "\n".join(f"@@ {path}\n{hunk}" for path, hunk in sorted(hunks, key=rank))


def _distinct(files: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    paths: dict[tuple[str, ...], str] = {}
    for path, text in files.items():
        lines = (line.strip().removesuffix(";") for line in _COMMENT.sub("", text).split("\n"))
        paths.setdefault(tuple(filter(None, lines)), path)
    return {path: lines for lines, path in paths.items()}


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _hunks(old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[str]:
    if max(len(old), len(new)) > _MAX_COMPARED_LINES:
        had, has = set(old), set(new)
        lines = [f"-{line}" for line in old if line not in has]
        lines += [f"+{line}" for line in new if line not in had]
    else:
        diff = list(difflib.unified_diff(old, new, n=2, lineterm=""))[3:]
        lines = ["..." if line.startswith("@@") else line for line in diff]
    for start in range(0, len(lines), _HUNK_LINES):
        yield "\n".join(lines[start : start + _HUNK_LINES])
