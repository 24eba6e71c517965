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
    pipes_fail = "pipefail" in line
    keeps_status = re.search(r"\$\?", line) is not None
    gives_up = any(words[:1] == ["exit"] and not _succeeds(words) for words, _ in items[-2:])
    before, certain = ";", True
    # After each command, whether a later one decides the status of the line.
    ignored, overruled = [False] * len(items), [False] * len(items)
    for index in range(len(items) - 2, -1, -1):
        after, following = items[index][1], items[index + 1][0]
        ends = after in (";", "&") or (after == "|" and not pipes_fail)
        ignored[index] = (after == "||" and not gives_up and following != ["false"]) or (
            after in ("&&", "|") and ignored[index + 1]
        )
        overruled[index] = ends or (
            after == "&&" and overruled[index + 1] and items[index + 1][1] != "|"
        )
    for index, (words, after) in enumerate(items):
        strict = strict or (words[0] == "set" and any(re.match(r"-\w*e|errexit", w) for w in words))
        never = index > 0 and items[index - 1][0] in (["if", "false"], ["false"]) and before != "||"
        if never or (before == "||" and certain):
            before = after
            continue
        lost = overruled[index] and not keeps_status and (not strict or after in ("|", "&"))
        background = after == "&" and index == len(items) - 1
        yield Command(tuple(words), ignored[index] or lost or background or words[0] == "!")
        if words[0] == "exit" and before in (";", "&&") and (before == ";" or certain):
            if "if" not in (w[0] for w, _ in items[:index]) and "case" not in line:
                return
        certain = _succeeds(words) and (certain or before == ";")
        before = after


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
