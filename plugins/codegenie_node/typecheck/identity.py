"""Which errors at the head are new."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence

from codegenie_node.project.paths import EXTENSION
from codegenie_node.typecheck.checker import Diagnostic

# tsc picks the first code when it has a spelling to suggest, and the second when it has none.
_WITHOUT_SUGGESTION = {
    "TS2551": "TS2339",
    "TS2552": "TS2304",
    "TS2820": "TS2322",
    "TS2833": "TS2503",
}
_SUGGESTION = re.compile(r" Did you mean .*")
_QUOTED_TYPE = re.compile(r"""(?<!\w)'((?:"(?:[^"\\]|\\.)*+"|[^'"])*+)'""")
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"|=>|[\w$.]+|\S""")
_PATH = re.compile(
    r"""(?<=import\(")[^"]+|(?<=['"])(?:\.\.?|\.yarn|node_modules)/[^'"]+|(?<='")[^"]*/[^"]+"""
)
# The way to a package holds its version under pnpm, Bun and Plug'n'Play, and moves with hoisting.
_WAY_TO_PACKAGE = re.compile(r"^.*/(?=node_modules/)")
_TRUNCATED = re.compile(r"\.\.\. \d+ more \.\.\.|\.\.\.'")
_OBJECT_TYPE = re.compile(r"\{[^{}]*\}")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_SEPARATORS = frozenset([",", ";", ":", "=>", "?"])

Key = Callable[[Diagnostic], Hashable | None]


def new_errors(
    before: Sequence[Diagnostic],
    after: Sequence[Diagnostic],
    *,
    renamed: Mapping[str, str] | None = None,
    added: frozenset[str] = frozenset(),
    reworded: bool = False,
) -> list[Diagnostic]:
    """Those of `after` that no error of `before` accounts for. Each old one pays for one.

    `reworded` says that the compilers differ, so the same fault may be described differently.
    """
    moves = renamed or {}
    stems = {_stem(old): _stem(new) for old, new in moves.items()}
    # Either name of a renamed module stands for it, in the messages of both sides.
    wording = {error: identity(error, stems) for error in {*before, *after}}
    old_paths = {id(error): moves.get(error.path or "", error.path) for error in before}

    def path(error: Diagnostic) -> str | None:
        found = old_paths.get(id(error), error.path)
        return found and _WAY_TO_PACKAGE.sub("", found)

    def same_spot(error: Diagnostic) -> Hashable | None:
        if not error.source or not (reworded or _TRUNCATED.search(error.message)):
            return None
        return path(error), error.source, error.column, None if reworded else error.code

    def moved_to_new_file(error: Diagnostic) -> Hashable | None:
        movable = id(error) in old_paths or error.path in added
        return (wording[error], error.source) if movable and error.source else None

    keys: list[Key] = [
        # The line's text comes first only to tell which of two equal errors is the new one.
        lambda error: (path(error), wording[error], error.source),
        lambda error: (path(error), wording[error]),
        moved_to_new_file,
        same_spot,
        # An object type that has no name is printed whole, so it changes as it gains members.
        lambda error: (
            (path(error), _without_members(wording[error]), error.source, error.column)
            if error.source
            else None
        ),
        lambda error: error.code if reworded and error.path is None else None,
    ]
    old, new = list(before), list(after)
    for key in keys:
        old, new = _cancel(old, new, key)
    return new


def identity(error: Diagnostic, stems: Mapping[str, str]) -> tuple[str, str]:
    """An error's code and message, free of what harmless edits change."""
    headline, *elaboration = error.message.split("\n")
    # The elaboration follows whichever union member failed first, so it counts only where the
    # headline names nothing, as in "No overload matches this call."
    lines = [headline] if "'" in headline else [headline, *map(str.strip, elaboration[:2])]
    text = _SUGGESTION.sub("", "\n".join(lines))
    text = _PATH.sub(lambda match: _module(match[0], stems), text)
    text = _QUOTED_TYPE.sub(lambda match: f"'{sort_unions(match[1])}'", text)
    return _WITHOUT_SUGGESTION.get(error.code, error.code), text


def sort_unions(type_text: str) -> str:
    """The type with the members of each union in order, at every depth."""
    if "|" not in type_text:
        return type_text
    # One frame for each open bracket: its closer, what is finished, and the union being read.
    frames: list[tuple[str, list[str], list[list[str]]]] = [("", [], [[]])]

    def finish_union() -> list[str]:
        _, finished, members = frames[-1]
        finished.append(" | ".join(sorted(" ".join(member) for member in members)))
        members[:] = [[]]
        return finished

    def close() -> None:
        inner = " ".join([*finish_union(), frames.pop()[0]])
        frames[-1][2][-1].append(inner)

    for token in _TOKEN.findall(type_text):
        if token == frames[-1][0]:
            close()
        elif token in _CLOSERS:
            frames.append((_CLOSERS[token], [token], [[]]))
        elif token == "|":
            frames[-1][2].append([])
        elif token in _SEPARATORS:
            finish_union().append(token)
        else:
            frames[-1][2][-1].append(token)
    while len(frames) > 1:
        close()
    return " ".join(finish_union())


def _without_members(wording: tuple[str, str]) -> tuple[str, str]:
    code, text = wording
    while (shorter := _OBJECT_TYPE.sub("object", text)) != text:
        text = shorter
    return code, text


def _module(path: str, stems: Mapping[str, str]) -> str:
    if "node_modules/" in path:  # pnpm's folders hold versions, and npm's move with hoisting
        return path.rpartition("node_modules/")[2]
    return stems.get(_stem(path), _stem(path))


def _stem(path: str) -> str:
    return EXTENSION.sub("", posixpath.basename(path))


def _cancel(
    old: list[Diagnostic], new: list[Diagnostic], key: Key
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    pairs = Counter(map(key, old)) & Counter(map(key, new))
    del pairs[None]

    def unpaired(errors: list[Diagnostic]) -> list[Diagnostic]:
        seen: dict[Hashable, int] = defaultdict(int)
        left = []
        for error in errors:
            seen[name := key(error)] += 1
            if seen[name] > pairs[name]:
                left.append(error)
        return left

    return unpaired(old), unpaired(new)
