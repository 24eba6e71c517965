"""Pieces of GitHub-flavoured Markdown in which untrusted text stays text.

`text`, `prose`, `code` and `code_block` take any text. The others take Markdown.
"""

import re
from collections.abc import Iterable, Sequence

from codegenie.text import one_line, printable

MAX_BYTES = 60_000
"""A comment or a pull request's body may have 65,536 characters, and a job summary 1 MiB."""

_MARKUP = re.compile(r"[\\`*_~\[\]<>&#!|$]|:(?=//)|(?<=www)\.|^[-+=/]|(?<=\d)[.)](?= |$)", re.I)
_SPELLED = {"|": "&#124;", "$": "<span>$</span>"}
# Hosts find mentions, references and emoji in the rendered text, where no escape is left.
_REFERENCE = re.compile(
    r"@(?=\S)|[#!&$^](?=\d)|(?<!\w)[~%](?=[\w\"])|G[HL]-(?=\d)|:(?=[\w+-]+:|//)", re.I
)
_COMMIT = re.compile(r"(?<![^\W_])[0-9a-f]{7,}(?![^\W_]|\.[a-z])", re.I)
# GitLab looks for these in the source, and so also in what is shown as code.
_CLOSING = re.compile(
    r"\b(?:cl(?=os)|f(?=ix)|re(?=solv)|im(?=plement))(?=\w+:? +(?:issues? +)?\S{0,200}(?:#\d|://|GL-))",
    re.I,
)
_QUICK_ACTION = re.compile(r"^(?=/\w+(?: |$))", re.M)
_BREAK = "\u200b"


def text(value: str, limit: int = 300) -> str:
    """One line with no markup, link, mention or reference."""
    line = _REFERENCE.sub(rf"\g<0>{_BREAK}", one_line(value, limit))
    line = _COMMIT.sub(lambda match: _BREAK.join(re.findall(".{1,6}", match[0])), line)
    line = _MARKUP.sub(lambda match: _SPELLED.get(match[0], f"\\{match[0]}"), line)
    return line.replace(_BREAK, "&#8203;")


def prose(value: str, limit: int = 1000) -> str:
    """Like `text`, for codegenie's own sentences, whose `commands` are shown as code."""
    # A blank span would vanish, and join the text on its two sides into a mention or a link.
    parts = re.split(r"(?<!`)`(?! `)([^`]+)`(?!`)", one_line(value, limit))
    return "".join(
        code(part, limit) if number % 2 else _keeping_edges(part, limit)
        for number, part in enumerate(parts)
    )


def code(value: str, limit: int = 300) -> str:
    line = _CLOSING.sub(rf"\g<0>{_BREAK}", one_line(value, limit))
    fence = "`" * (_longest_backticks(line) + 1)
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}" if line else ""


def code_block(value: str, language: str = "text", limit: int = 4000) -> str:
    """It must start a line, outside any list or quote."""
    content = printable(value).strip("\n")
    content = content if len(content) <= limit else content[: limit - 1] + "…"
    content = _QUICK_ACTION.sub(_BREAK, _CLOSING.sub(rf"\g<0>{_BREAK}", content))
    fence = "`" * max(3, _longest_backticks(content) + 1)
    return f"{fence}{language}\n{content}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], budget: int = MAX_BYTES) -> str:
    """As many rows as fit in `budget` bytes, and how many more there are. No rows, no table."""
    lines = [
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
        for row in (header, ["---"] * len(header), *rows)
    ]
    return within(lines, budget, "\n") if lines[2:] else ""


def bullets(items: Iterable[str], budget: int = MAX_BYTES) -> str:
    return within([f"- {item}" for item in items], budget, "\n")


def folded(title: str, body: str) -> str:
    """`body`, hidden until a click. `title` is our own plain words; nothing escapes it."""
    return f"<details>\n<summary>{title}</summary>\n\n{body}\n\n</details>" if body else ""


def within(pieces: Sequence[str], budget: int, separator: str = "\n\n") -> str:
    """The pieces that fit in about `budget` bytes. None is cut, which could leave a fence open."""
    for count, piece in enumerate(pieces):
        budget -= len(piece.encode()) + len(separator)
        if budget < 0:
            rest = f"… and {len(pieces) - count:,} more. `--format json` lists them all."
            return f"{separator.join(pieces[:count])}\n\n{rest}".lstrip()
    return separator.join(pieces)


class Piece:
    """Part of a document, in ever shorter forms."""

    def __init__(self, *forms: str) -> None:
        self._forms = list(forms)

    def __str__(self) -> str:
        return self._forms[0]

    @property
    def size(self) -> int:
        return len(str(self).encode()) + 2 if str(self) else 0

    def shrink(self) -> None:
        self._forms = self._forms[1:] or self._forms


def fit(pieces: Iterable[Piece], order: Iterable[Piece], budget: int) -> bool:
    """Shrink those in `order`, a step each time, until all fit. Returns whether any had to."""
    excess = sum(piece.size for piece in pieces) - budget
    too_long = excess > 0
    for piece in order:
        if excess <= 0:
            break
        excess -= piece.size
        piece.shrink()
        excess += piece.size
    return too_long


def document(*blocks: str) -> str:
    """The blocks that aren't empty, within GitHub's limits. Put what matters most first."""
    return within([block for block in blocks if block], MAX_BYTES)


def _keeping_edges(part: str, limit: int) -> str:
    stripped = part.strip()
    return part.replace(stripped, text(stripped, limit), 1)


def _longest_backticks(value: str) -> int:
    return max(map(len, re.findall("`+", value)), default=0)
