"""The simple commands in a shell script, in the order in which they are written.

tree-sitter-bash finds where each quote and substitution ends, however they nest. Its statements
are not used: with no error, it runs the lines after `a | b | c` together if one has a redirection.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile, pairwise

from tree_sitter import Language, Parser

from codegenie_node.source import syntax

Token = re.Match[str]

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_MAX_PARSED = 4096  # the grammar takes quadratic time on long pipelines, and on some errors
_MAX_DEPTH = 8
_ENCLOSING = ("string", "command_substitution", "expansion", "arithmetic_expansion")
_PIECE = re.compile(
    r"""(?P<double>"(?:[^"\\]|\\.)*+") | (?P<single>'[^']*+') | (?P<escaped>\\.)
      | (?P<script>\$\([^()]*+\)) | `[^`]*+` | (?P<unclosed>["'`]) | [\w./=-]+ | [^\s;&|()<>]""",
    re.X | re.S,
)
_TOKEN = re.compile(
    rf"""\#[^\n]* | (?P<redirection>\d*[<>]+[&|]?|&>+) | (?P<operator>&&|\|\||[;&|()\n])
       | (?P<word>(?:{_PIECE.pattern})+)""",
    re.X | re.S,
)
_CONTINUATION = re.compile(r"(\\\\)|\\\n")
_PREFIXES = ("if", "then", "else", "elif", "do", "!", "{", "sudo", "env", "exec", "corepack")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    """Without their quotes, and without redirections."""
    redirections: tuple[str, ...] = ()
    """Such as `(">", "out.log", "2>&1")`."""
    operators: tuple[str, ...] = ("\n",)
    """All that stand between it and the next command."""
    substitutions: tuple[str, ...] = ()
    """The script in each `$(...)` that is not quoted."""
    expands: bool = False
    """Whether only a shell could work out its words or its input."""
    unclosed: bool = False
    """Whether it opens a quote that never ends."""

    @property
    def writes(self) -> list[str]:
        """Where its output is redirected."""
        return written_to(self.redirections)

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
        return tuple(dropwhile(lambda w: w in _PREFIXES or ASSIGNMENT.match(w), self.words))


def written_to(words: tuple[str, ...]) -> list[str]:
    """The files that the redirections among `words` write to."""
    return [path for word, path in pairwise(words) if re.fullmatch(r"[\d&<]*>+\|?", word)]


@lru_cache(maxsize=512)
def commands(script: str) -> tuple[Command, ...]:
    """A heredoc's lines are among them, as a shell may be what reads it."""
    script = _CONTINUATION.sub(r"\1", script + "\n")
    groups: list[tuple[list[Token], list[str]]] = []
    for token in _TOKEN.finditer(_outline(script)):
        if token["operator"] and groups:
            groups[-1][1].append(token[0])
        elif token["word"] or token["redirection"]:
            if not groups or _starts_a_command(token, *groups[-1]):
                groups.append(([], []))
            groups[-1][0].append(token)
    return tuple(_command(script, tokens, after or ["\n"]) for tokens, after in groups)


def with_substitutions(script: str, depth: int = _MAX_DEPTH) -> Iterator[Command]:
    """Each command, followed by those that it runs with `$(...)`."""
    for command in commands(script):
        yield command
        for inner in command.substitutions if depth else ():
            yield from with_substitutions(inner, depth - 1)


def _starts_a_command(token: Token, earlier: list[Token], operators: list[str]) -> bool:
    """A redirection that follows a subshell stays with that subshell's last command."""
    redirects = token["redirection"] or earlier[-1]["redirection"]
    return bool(operators) and not (redirects and operators[0] == operators[-1] == ")")


def _command(script: str, tokens: list[Token], operators: list[str]) -> Command:
    words: list[str] = []
    redirections: list[str] = []
    pieces: list[tuple[str | None, str]] = []
    expands, pending = operators[0] == "(", ""
    for token in tokens:
        if token["redirection"]:
            redirections.append(pending := token[0])
            expands |= "<" in pending
            continue
        found = _PIECE.finditer(token.string, *token.span())
        own = [(piece.lastgroup, script[piece.start() : piece.end()]) for piece in found]
        word = "".join(_unquoted(*piece) for piece in own)
        if pending.endswith("&"):
            redirections[-1] += word
        else:
            (redirections if pending else words).append(word)
        pieces += own
        expands |= token[0].startswith("~") or any(_is_dynamic(*piece) for piece in own)
        pending = ""
    scripts = tuple(text[2:-1] for kind, text in pieces if kind == "script")
    unclosed = any(kind == "unclosed" for kind, _ in pieces)
    return Command(tuple(words), tuple(redirections), tuple(operators), scripts, expands, unclosed)


def _unquoted(kind: str | None, text: str) -> str:
    if kind == "double":
        return re.sub(r'\\(["\\$`])', r"\1", text[1:-1])
    return text[1:-1] if kind == "single" else text[1] if kind == "escaped" else text


def _is_dynamic(kind: str | None, text: str) -> bool:
    if kind == "double":
        return re.search(r"(?<!\\)[$`]", text) is not None
    return text[0] in "$`*"


def _outline(script: str) -> str:
    """The script with `_` for all that is enclosed. Where the grammar fails, nothing may nest."""
    if len(script) > _MAX_PARSED:
        return script
    import tree_sitter_bash  # every command loads this module, and few parse a script

    # Some other characters crash the grammar's scanner. Besides, the offsets stay the text's.
    data = script.encode("ascii", errors="replace")
    root = Parser(Language(tree_sitter_bash.language())).parse(data).root_node
    outline = list(script)
    for node in () if root.has_error else syntax.walk(root, skip=_ENCLOSING):
        start, end = node.start_byte, node.end_byte - 1
        opening = re.match(r'\s*(\$[({]|["`])', script[start:end])
        if node.type in _ENCLOSING and opening:
            outline[start + opening.end() : end] = "_" * (end - start - opening.end())
    return "".join(outline)
