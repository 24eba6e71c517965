"""A script as a tree of its commands, with those of the scripts that they start under them."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from codegenie import Snapshot
from codegenie_node.project.manifest import manifests
from codegenie_node.project.scripts import Script
from codegenie_node.source import shell
from codegenie_node.testrun.calls import MANAGERS, Call, call_of, moved

_PIECE = r"""
    "(?:[^"\\]|\\.)*+" | '[^']*+' | `[^`]*+` | \$\([^()]*+\) | \\[\s\S] | [<>]& | &> | [^;&|()\s]
"""
COMMAND = re.compile(rf"(?P<comment>\#.*) | (?:{_PIECE})(?:(?:[ \t]++(?!\#))?(?:{_PIECE}))*+", re.X)
"""The place of one simple command in a script, which `shell.commands` does not tell."""
_OPERATOR = re.compile(r"[\s)]*(&&|\|\||[&|(;])?")
_WRAPPERS = frozenset({"cross-env", "env", "npx", "bunx", "exec", "xvfb-run"})
_MOST_SCRIPTS = 2000
_DEEPEST = 30


@dataclass(frozen=True)
class Step:
    folder: str
    script: str | None
    """The name of the script that it is written in."""
    text: str
    words: tuple[str, ...]
    """From the program's name on, with what the caller of its script passes."""
    then: str
    """The operator after it, such as `&&`."""
    passed: tuple[str, ...] = ()
    """The last of `words`, which are not in `text`."""
    call: Call | None = None
    inner: tuple["Step", ...] = ()
    moved: bool = False
    """Whether an earlier command has changed its folder or its variables."""


def outline(snapshot: Snapshot, script: Script) -> tuple[Step, ...]:
    reader = _Reader(snapshot)
    if script.name is None:
        return tuple(reader.text(script.command, script.folder, None, ()))
    return tuple(reader.script(script.folder, script.name, ()))


def every(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from every(step.inner)


def leaves(steps: Iterable[Step]) -> list[Step]:
    """Those that do the work. Nx also has tasks that are no scripts."""
    return [step for step in every(steps) if not step.inner or step.words[0] == "nx"]


class _Reader:
    def __init__(self, snapshot: Snapshot) -> None:
        self._packages = {manifest.folder: manifest for manifest in manifests(snapshot)}
        self._open: list[tuple[str, str | None]] = []
        self._left = _MOST_SCRIPTS

    def script(self, folder: str, name: str, passed: tuple[str, ...]) -> Iterator[Step]:
        scripts = self._packages[folder].scripts if folder in self._packages else {}
        for part in (f"pre{name}", name, f"post{name}"):
            if part in scripts and (folder, part) not in self._open:
                yield from self.text(scripts[part], folder, part, passed if part == name else ())

    def text(self, text: str, folder: str, name: str | None, passed: tuple[str, ...]) -> list[Step]:
        self._left -= 1
        self._open.append((folder, name))
        steps, here, changed = [], folder, False
        found = [match for match in COMMAND.finditer(text) if not match["comment"]]
        for match in found:
            extra = passed if match is found[-1] else ()
            if not (words := self._words(match[0], extra, here)):
                continue
            call = call_of(words, here, self._packages)
            operator = _OPERATOR.match(text, match.end())
            then = (operator and operator[1]) or ""
            inner = tuple(self._started(call, words, folder, name)) if call else ()
            steps.append(Step(folder, name, match[0], words, then, extra, call, inner, changed))
            here = moved(here, *words[1:2]) if words[0] == "cd" else here
            changed = changed or words[0] in ("cd", "export", "source", ".")
        self._open.pop()
        return steps

    def _started(
        self, call: Call, words: tuple[str, ...], folder: str, name: str | None
    ) -> Iterator[Step]:
        if self._left < 0 or len(self._open) > _DEEPEST:
            return
        passed = words[words.index("--") + 1 :] if "--" in words else ()
        for script in call.scripts:
            if not passed and words[0] in MANAGERS - {"npm"} and script[1] in words:
                passed = words[words.index(script[1]) + 1 :] if not call.across else ()
            yield from self.script(*script, passed)
        for command in call.commands:
            yield from self.text(command, folder, name, ())

    def _words(self, text: str, passed: tuple[str, ...], folder: str) -> tuple[str, ...]:
        commands = list(shell.with_substitutions(text))
        words = tuple(word for c in commands for word in (*c.words, *c.redirections))
        if len(commands) > 1 or any(command.unclosed for command in commands):
            return (text, *words)
        words += passed
        while words and (skipped := self._wrapping(words, folder)):
            words = words[skipped:]
        return words and (_program(words[0]), *words[1:])

    def _wrapping(self, words: tuple[str, ...], folder: str) -> int:
        """How many words only lead up to another program."""
        if words[0] in _WRAPPERS or words[0] in ("-y", "--yes") or shell.ASSIGNMENT.match(words[0]):
            return 1
        if words[0] == "dotenv" and "--" in words:
            return words.index("--") + 1
        starts_a_bin = words[0] in ("yarn", "pnpm") and words[1:] and words[1][:1] != "-"
        if starts_a_bin and not call_of(words, folder, self._packages):
            return 2 if words[1] == "run" and words[2:] else 1
        return 0


def _program(word: str) -> str:
    return posixpath.basename(word) if "node_modules/.bin/" in word else word
