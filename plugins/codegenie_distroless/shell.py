"""Enough of the shell's grammar to see which programs a line runs."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | (?P<operator>&&|\|\||\d*[<>]+&?|&>|[;&|()\n])
      | (?P<word>(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|()<>])+)""",
    re.X | re.S,
)
_PIECE = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'|\\(.)|([^"'\\]+|.)""", re.S)
_PREFIXES = ("if", "then", "else", "elif", "do", "!", "{", "sudo", "env", "exec", "corepack")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    """Without their quotes."""
    then: str = ""
    """The operator that follows it."""
    writes: tuple[str, ...] = ()
    """Where its output is redirected."""
    expands: bool = False
    """Whether only a shell could work out its words or its input."""

    @property
    def program(self) -> str:
        return posixpath.basename(self._call[0]) if self._call else ""

    @property
    def arguments(self) -> tuple[str, ...]:
        return self._call[1:]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    @property
    def _call(self) -> tuple[str, ...]:
        for index, word in enumerate(self.words):
            if word not in _PREFIXES and not ASSIGNMENT.match(word):
                return self.words[index:]
        return ()


def commands(script: str) -> Iterator[Command]:
    words: list[str] = []
    writes: list[str] = []
    expands, redirect = False, ""
    for token in _TOKEN.finditer(script.replace("\\\n", "") + "\n"):
        if operator := token["operator"]:
            if "<" in operator or ">" in operator:
                redirect = operator
            elif words:
                yield Command(tuple(words), operator, tuple(writes), expands or operator == "(")
                words, writes, expands = [], [], False
        elif token["word"]:
            word, dynamic = _read(token["word"])
            if not redirect:
                words.append(word)
            elif ">" in redirect and not redirect.endswith("&"):
                writes.append(word)
            expands, redirect = expands or dynamic or "<" in redirect, ""


def written_by(command: Command) -> list[str]:
    """The paths that a command makes or changes, where its words show them."""
    paths, words = list(command.writes), command.arguments
    if command.program in ("mkdir", "touch", "tee"):
        paths += command.operands
    elif command.program in ("cp", "mv", "ln", "install") or (
        command.program == "sed" and any(word.startswith("-i") for word in words)
    ):
        paths += command.operands[-1:]
    elif command.program in ("curl", "wget", "tar", "unzip"):
        pairs = pairwise(words)
        paths += [path for flag, path in pairs if re.fullmatch(r"-\w*[oOCd]|--output", flag)]
    return [path for path in paths if path.startswith("/")]


def _read(word: str) -> tuple[str, bool]:
    text, dynamic = "", word.startswith("~")
    for double, single, escaped, bare in _PIECE.findall(word):
        text += re.sub(r'\\(["\\$`])', r"\1", double) + single + escaped + bare
        dynamic |= bool(re.search(r"(?<!\\)[$`]", double) or re.search(r"[$`*]", bare))
    return text, dynamic
