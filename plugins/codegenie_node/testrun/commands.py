"""What the text of a test script says about it."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from codegenie import Snapshot
from codegenie_node.project.manifest import manifests
from codegenie_node.project.scripts import Script
from codegenie_node.source import shell

_WRAPPERS = frozenset({"cross-env", "env", "npx", "bunx", "exec"})
_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_IDLE = frozenset({"echo", "printf", "true", ":", "exit", "cd", "sleep", "pwd", "ls", "cat"})
_IDLE_NODE = re.compile(
    r"-v|--version|(-[ep]|--eval|--print) (\d*|process\.exit\(0?\)|console\.log\([^()]*\));?"
)


def runs_nothing(snapshot: Snapshot, script: Script) -> bool:
    """Whether it only prints or exits, through whatever other scripts it calls."""
    return all(map(_is_idle, _commands(snapshot, script)))


def is_lone_runner(snapshot: Snapshot, script: Script) -> bool:
    """Whether it is one call of a runner, so that no other step depends on its exit code."""
    match _commands(snapshot, script):
        case [["jest" | "vitest" | "mocha" | "ts-mocha", *_]] | [["bun", "test", *_]]:
            return True
        case [["node" | "tsx", *arguments]]:
            return "--test" in arguments
    return False


def named_files(snapshot: Snapshot, script: Script) -> set[str]:
    """The committed files that its command lines name, or that Bun reads by itself."""
    commands = _commands(snapshot, script)
    words = [word.rpartition("=")[2] for words in commands for word in words]
    words += ["bunfig.toml"] if any(words[0] == "bun" for words in commands) else []
    paths = (posixpath.normpath(posixpath.join(script.folder, word)) for word in words)
    return {path + end for path in paths for end in ("", ".js") if path + end in snapshot}


def _commands(snapshot: Snapshot, script: Script) -> list[list[str]]:
    """Each simple command, with calls of the same manifest's scripts put in their place."""
    scripts = next((m.scripts for m in manifests(snapshot) if m.folder == script.folder), {})
    if script.name is None:
        return list(_expand(script.command, scripts))
    return list(_call(script.name, scripts))


def _call(name: str, scripts: dict[str, str]) -> Iterator[list[str]]:
    for part in (f"pre{name}", name, f"post{name}"):
        # Taken out, so that scripts that call each other come to an end.
        yield from _expand(scripts.pop(part, ""), scripts)


def _expand(text: str, scripts: dict[str, str]) -> Iterator[list[str]]:
    for words in _words(text):
        while words and (words[0] in _WRAPPERS or shell.ASSIGNMENT.match(words[0])):
            words = words[1:]
        if name := _called_script(words, scripts):
            yield from _call(name, scripts)
        elif words:
            yield words


def _called_script(words: list[str], scripts: Mapping[str, str]) -> str | None:
    if words[:2] in (["bun", "test"], ["bun", "build"]):  # Bun's own commands come first
        return None
    rest = [word for word in words[1:] if word not in ("run", "run-script", "-s", "--silent")]
    return rest[0] if len(rest) == 1 and words[0] in _MANAGERS and rest[0] in scripts else None


def _words(text: str) -> list[list[str]]:
    commands = list(shell.with_substitutions(text))
    if any(command.unclosed for command in commands):
        return [[text]]
    return [[*command.words, *command.redirections] for command in commands]


def _is_idle(words: list[str]) -> bool:
    if words[0] == "node":
        return _IDLE_NODE.fullmatch(" ".join(words[1:])) is not None
    return posixpath.basename(words[0]) in _IDLE
