"""Which commands of a script are reached, and whether their failure would fail the script."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from codegenie_node.source import shell

_KEYWORDS = ("{", "}", "then", "else", "do", "fi", "done")
_SUCCESS = ("true", ":", "echo", "printf")


def reached(script: str, *, strict: bool = False) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Each one's words, and whether the script can succeed though it fails. `strict` is set -e."""
    statements = list(_statements(script))
    ignored, overruled = _fates(statements, pipes_fail="pipefail" in script)
    keeps_status = "$?" in script
    branches = any(words[0] in ("if", "case") for words, _ in statements)
    before, previous, certain = ";", [""], True
    for index, (words, after) in enumerate(statements):
        strict = strict or (words[0] == "set" and any(re.match(r"-\w*e|errexit", w) for w in words))
        never = certain if before == "||" else previous in (["if", "false"], ["false"])
        if not never:
            lost = overruled[index] and not keeps_status and (not strict or after in ("|", "&"))
            yield tuple(words), ignored[index] or lost or words[0] == "!"
            if words[0] == "exit" and not branches and (before == ";" or certain):
                return
            certain = _succeeds(words) and (certain or before == ";")
        before, previous = after, words


def _fates(
    statements: list[tuple[list[str], str]], pipes_fail: bool
) -> tuple[list[bool], list[bool]]:
    """For each command: whether `||` makes up for its failure; whether a later status wins."""
    gives_up = any(
        words[0] in ("exit", "false") and not _succeeds(words) for words, _ in statements[-2:]
    )
    ignored, overruled = [False] * len(statements), [after == "&" for _, after in statements]
    for index in range(len(statements) - 2, -1, -1):
        after, later = statements[index][1], statements[index + 1][1]
        ignored[index] = not gives_up if after == "||" else after != ";" and ignored[index + 1]
        if after == "&&":
            overruled[index] = overruled[index + 1] and later != "|"
        elif after != "||":
            overruled[index] = after != "|" or not pipes_fail
    return ignored, overruled


def _succeeds(words: list[str]) -> bool:
    return words[0] in _SUCCESS or words[:2] == ["exit", "0"]


def _statements(script: str) -> Iterator[tuple[list[str], str]]:
    """The words and redirections up to each separator, with that separator."""
    words: list[str] = []
    for command in shell.commands(script):
        words += (*command.words, *command.redirections)
        if after := next((op for op in command.operators if op not in "()"), None):
            if words := list(dropwhile(_KEYWORDS.__contains__, words)):
                yield words, after.replace("\n", ";")
            words = []
