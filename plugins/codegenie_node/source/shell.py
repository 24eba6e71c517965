"""The commands in a line of shell, and whether their failure would fail the line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""\#[^\n]*|&&|\|\||\d?>&\d|&>|[;|&\n()]|>+"""
    r"""|(?:[^\s;|&()>'"\\`$]|\$\([^()]*+\)|`[^`]*+`|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|\$)++""",
    re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)""", re.DOTALL)
_SEPARATORS = ("&&", "||", ";", "|", "&")
_KEYWORDS = ("{", "}", "then", "else", "do", "fi", "done")
_SUCCESS = ("true", ":", "echo", "printf")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    masked: bool
    """The line can succeed although this command fails."""


def commands(line: str, *, strict: bool = False) -> Iterator[Command]:
    """Those that can be reached. `strict` is `set -e`."""
    items = list(_split(line))
    ignored, overruled = _fates(items, pipes_fail="pipefail" in line)
    branches = any(words[0] in ("if", "case") for words, _ in items)
    before, previous, certain = ";", [""], True
    for index, (words, after) in enumerate(items):
        strict = strict or (words[0] == "set" and any(re.match(r"-\w*e|errexit", w) for w in words))
        never = certain if before == "||" else previous in (["if", "false"], ["false"])
        if not never:
            lost = overruled[index] and "$?" not in line and (not strict or after in ("|", "&"))
            yield Command(tuple(words), ignored[index] or lost or words[0] == "!")
            if words[0] == "exit" and not branches and (before == ";" or certain):
                return
            certain = _succeeds(words) and (certain or before == ";")
        before, previous = after, words


def _fates(items: list[tuple[list[str], str]], pipes_fail: bool) -> tuple[list[bool], list[bool]]:
    """For each command: whether `||` makes up for its failure; whether a later status wins."""
    gives_up = any(
        words[0] in ("exit", "false") and not _succeeds(words) for words, _ in items[-2:]
    )
    ignored, overruled = [False] * len(items), [after == "&" for _, after in items]
    for index in range(len(items) - 2, -1, -1):
        after, later = items[index][1], items[index + 1][1]
        ignored[index] = not gives_up if after == "||" else after != ";" and ignored[index + 1]
        if after == "&&":
            overruled[index] = overruled[index + 1] and later != "|"
        elif after != "||":
            overruled[index] = after != "|" or not pipes_fail
    return ignored, overruled


def _succeeds(words: list[str]) -> bool:
    return words[0] in _SUCCESS or words == ["exit", "0"]


def _split(line: str) -> Iterator[tuple[list[str], str]]:
    """Each command's words, with the separator after it."""
    words: list[str] = []
    for token in _TOKEN.findall(line.replace("\\\n", " ")):
        if token in _SEPARATORS or token == "\n":
            if words:
                yield words, token.replace("\n", ";")
            words = []
        elif token[0] not in "#()" and (words or token not in _KEYWORDS):
            words.append(_QUOTED.sub(lambda m: m[1] or m[2] or m[3] or "", token))
    if words:
        yield words, ";"
