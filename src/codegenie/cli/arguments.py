"""Arguments that may hold a password. One is named by its number, and never repeated."""

import os
import re
from collections.abc import Iterator, Sequence

from codegenie.errors import CodegenieError

_FREE_TEXT = ("--set", "--base-url", "--model")
# A login, a query or a fragment. `HEAD@{1}`, `@scope/name` and `name@1.2.3` are none.
_SUSPECT = re.compile(
    r"[^/=]@(?!\{|v?\d+(\.\d+[\w.-]*)?$)|:[^/]*@|%40|[?#&;]\w*=|\.\w+/.*[?#]"
    r"|^\w*:?//(?:[^/]*:(?!\d+(/|$))|.*[?#@])",
    re.DOTALL,
)
_NO_NAME = re.compile(r"//|:.*@|[?#&]\w*=", re.DOTALL)
"""What can't be a flag's branch or package either."""
_LETTERS_IN_COMMON = 12
_LONGEST = 5000


def refuse_urls(arguments: Sequence[str]) -> None:
    """Raise before any is used, since reports and stored files repeat what they were given."""
    for number, flag, value in _suspects(arguments):
        if flag not in _FREE_TEXT and (_NO_NAME.search(value) or not flag.startswith("-")):
            raise _unusable(number)


def without_passwords(message: str, arguments: Sequence[str], *, usage: bool = False) -> str:
    """`message`, or another in its place if it repeats an argument that may hold a password.

    It may have been quoted, cut short or made into a path, so only letters and digits count.
    A `usage` error may repeat the other half of an argument that a space has split.
    """
    said = _letters(message)
    for number, flag, value in _suspects(arguments):
        letters = _letters(value)
        starts = range(max(1, len(letters) - _LETTERS_IN_COMMON + 1))
        repeated = any(letters[start : start + _LETTERS_IN_COMMON] in said for start in starts)
        if repeated or (usage and flag not in _FREE_TEXT):
            return str(_unusable(number, flag))
    return message


def _suspects(arguments: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """The number of each, the flag before it, and its value."""
    for number, (before, value) in enumerate(zip(["", *arguments], arguments, strict=False), 1):
        flag = before
        if joined := re.fullmatch(r"(--[\w-]+)=(.*)", value, re.DOTALL):
            flag, value = joined.groups()
        if flag == "--set":
            value = re.sub(r"^[\w.-]+=", "", value)
        ends = value[:_LONGEST] + value[_LONGEST:][-_LONGEST:]
        if _SUSPECT.search(ends) and not os.path.lexists(value):
            yield number, flag, ends


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def _unusable(number: int, flag: str = "") -> CodegenieError:
    return CodegenieError(
        f"Argument {number} can't be used. It is not repeated here, since it may hold a password.",
        f"Check the value of {flag}."
        if flag in _FREE_TEXT
        else "Where a folder is wanted, clone the repository first. `codegenie fleet` takes URLs "
        "from a file, or from stdin with -.",
    )
