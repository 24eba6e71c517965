"""A Dockerfile's instructions, and the lines that each one spans.

The rules are BuildKit's. tree-sitter-containerfile loses its place in files that Docker accepts,
such as those with an empty line inside an instruction, and a rewrite can't afford that.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from codegenie import CodegenieError

KEYWORDS = frozenset(
    {"ADD", "ARG", "CMD", "COPY", "ENTRYPOINT", "ENV", "EXPOSE", "FROM", "HEALTHCHECK", "LABEL"}
    | {"MAINTAINER", "ONBUILD", "RUN", "SHELL", "STOPSIGNAL", "USER", "VOLUME", "WORKDIR"}
)
DIRECTIVE = re.compile(r"#\s*(syntax|escape|check)\s*=\s*(\S+).*", re.I)
VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?:(:?[-+])([^{}]*))?\})")
_MAX_VALUE = 1 << 16
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|\S)+""")
_PIECE = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'|\\(.)|([^"'\\]+|.)""")
_HEREDOC = re.compile(r"""\d*<<(-?)(["']?)([^<"']+)\2""")
_FLAG = re.compile(r"--([\w-]+)(?:=(\S*))?\s*")


@dataclass(frozen=True, eq=False)
class Instruction:
    keyword: str
    flags: tuple[tuple[str, str], ...]
    text: str
    """What follows the flags, on one line."""
    heredocs: tuple[str, ...]
    line: int
    last_line: int

    def flag(self, name: str) -> str | None:
        return dict(self.flags).get(name)

    def words(self, variables: Mapping[str, str]) -> list[str]:
        """The arguments as the builder reads them, in either form."""
        if (listed := exec_form(self.text)) is not None:
            return [expand(word, variables) for word in listed]
        return [unquote(word, variables) for word in _WORD.findall(self.text)]

    def pairs(self, variables: Mapping[str, str]) -> dict[str, str | None]:
        """What an ENV or an ARG sets. An ARG with no default has None."""
        words = _WORD.findall(self.text)
        if self.keyword == "ENV" and words and "=" not in words[0]:
            return {words[0]: unquote(self.text.removeprefix(words[0]).strip(), variables)}
        parts = (word.partition("=") for word in words)
        return {key: unquote(value, variables) if equals else None for key, equals, value in parts}


def exec_form(text: str) -> list[str] | None:
    """The words of `["a", "b"]`. None for anything else, which Docker hands to a shell."""
    try:
        value = json.loads(text) if text.startswith("[") else None
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, list) and all(isinstance(v, str) for v in value) else None


def expand(text: str, variables: Mapping[str, str]) -> str:
    """A variable whose value is not known stays as it is written."""

    def value(match: re.Match[str]) -> str:
        known, operator = variables.get(match[1] or match[2]), match[3]
        if not operator:
            return match[0] if known is None else known
        is_set = bool(known) if operator[0] == ":" else known is not None
        if operator[-1] == "+":
            return expand(match[4], variables) if is_set else ""
        return known or "" if is_set else expand(match[4], variables)

    # Variables that double each other would otherwise grow without bound.
    return VARIABLE.sub(value, text)[:_MAX_VALUE]


def unquote(word: str, variables: Mapping[str, str]) -> str:
    return "".join(
        expand(re.sub(r'\\(["\\])', r"\1", double) + bare, variables) + single + escaped
        for double, single, escaped, bare in _PIECE.findall(word)
    )


def parse(text: str, name: str) -> list[Instruction]:
    lines = text.split("\n")
    continued = re.compile(re.escape(_escape_character(lines)) + r"[ \t]*$")
    instructions = []
    index = 0
    while index < len(lines):
        if _is_silent(lines[index]):
            index += 1
            continue
        first, joined, more = index + 1, "", 1
        while more and index < len(lines):
            if not _is_silent(lines[index]):
                piece, more = continued.subn("", lines[index])
                joined += piece
            index += 1
        keyword, rest, *_ = [*joined.strip().split(None, 1), "", ""]
        keyword = keyword.upper()
        if keyword not in KEYWORDS:
            raise CodegenieError(
                f"{name}:{first}: {keyword[:40]!r} is not a Dockerfile instruction.",
                "Mend the file, or name another with --dockerfile.",
            )
        flags = []
        while flag := _FLAG.match(rest):
            flags.append((flag[1], flag[2] or ""))
            rest = rest[flag.end() :]
        bodies = []
        if keyword in ("RUN", "COPY", "ADD", "ONBUILD") and exec_form(rest) is None:
            for heredoc in filter(None, map(_HEREDOC.fullmatch, _WORD.findall(rest))):
                end = _heredoc_end(lines, index, heredoc, f"{name}:{first}")
                bodies.append("\n".join(lines[index:end]))
                index = end + 1
        instructions.append(Instruction(keyword, tuple(flags), rest, tuple(bodies), first, index))
    return instructions


def _is_silent(line: str) -> bool:
    return line.strip()[:1] in ("", "#")


def _escape_character(lines: list[str]) -> str:
    for directive in map(DIRECTIVE.fullmatch, lines):
        if not directive:
            break
        if directive[1].lower() == "escape":
            return directive[2]
    return "\\"


def _heredoc_end(lines: list[str], start: int, heredoc: re.Match[str], place: str) -> int:
    for index in range(start, len(lines)):
        if (lines[index].lstrip("\t") if heredoc[1] else lines[index]) == heredoc[3]:
            return index
    raise CodegenieError(f"{place}: the heredoc {heredoc[3][:40]} never ends.", "Mend the file.")
