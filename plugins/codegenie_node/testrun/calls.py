"""Which scripts a command starts, through a package manager or a task runner."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from codegenie_node.project.manifest import Manifest

MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
Packages = Mapping[str, Manifest]
"""By folder."""

_FILTERS = ("--filter", "-F", "--workspace", "--scope", "--include", "--projects")
_EXCLUDES = ("--exclude", "--ignore")
_FOLDERS = ("--prefix", "-C", "--dir", "--cwd")
_TAKE_A_VALUE = (*_FILTERS, *_EXCLUDES, *_FOLDERS, "--concurrency", "--workspace-concurrency")
_TAKE_A_VALUE_TOO = {
    "npm": ("-w",),
    "yarn": ("-j", "--jobs", "--from"),
    "concurrently": ("-n", "--names", "-c", "--prefix-colors", "-s", "--success", "-p", "-m"),
}
_EVERYWHERE = frozenset({"-r", "--recursive", "-ws", "--ws", "--workspaces"})
_BUNS_OWN = (("bun", "test"), ("bun", "build"))
_SHORTHAND = re.compile(r"(?:npm|pnpm|yarn|bun):(\S+).*")
_ADDRESS = re.compile(r"(\d|:\d|https?(-get)?:|tcp:|localhost).*")


class Call(NamedTuple):
    scripts: Sequence[tuple[str, str]]
    """The folder and the name of each."""
    commands: Sequence[str] = ()
    """Shell commands among its arguments."""
    parallel: bool = False
    across: bool = False
    """Whether it goes through the workspaces."""


class _Arguments(NamedTuple):
    operands: list[str]
    options: list[tuple[str, str]]

    def values(self, *names: str) -> list[str]:
        return [part for name, value in self.options if name in names for part in value.split(",")]

    def has(self, names: Iterable[str]) -> bool:
        return bool(self.values(*names))


def call_of(words: Sequence[str], folder: str, packages: Packages) -> Call | None:
    """None if it is a program of another kind."""
    program, given = words[0], _arguments(words)
    if program in MANAGERS and tuple(words[:2]) not in _BUNS_OWN:
        return _by_manager(given, folder, packages)
    if program in ("run-s", "run-p", "npm-run-all", "npm-run-all2"):
        patterns = [operand.partition(" ")[0] for operand in given.operands]
        parallel = program == "run-p" or given.has(("-p", "--parallel"))
        return Call(_matching(patterns, folder, packages), parallel=parallel)
    if program in ("concurrently", "conc"):
        short = {operand: _SHORTHAND.fullmatch(operand) for operand in given.operands}
        patterns = [match[1].replace("*", "**") for match in short.values() if match]
        commands = [operand for operand, match in short.items() if not match]
        return Call(_matching(patterns, folder, packages), commands, parallel=True)
    if program in ("start-server-and-test", "start-test", "server-test"):
        parts = [operand for operand in given.operands if not _ADDRESS.fullmatch(operand)]
        scripts = _matching(parts, folder, packages)
        commands = [part for part in parts if (folder, part) not in scripts]
        return Call(scripts, commands, parallel=True)
    if program in ("turbo", "lage") or (program == "lerna" and given.operands[:1] == ["run"]):
        tasks = [operand.rpartition("#")[2] for operand in given.operands if operand != "run"]
        return _in_workspaces(tasks, given, packages)
    return _by_nx(given, packages) if program == "nx" else None


def _arguments(words: Sequence[str]) -> _Arguments:
    found = _Arguments([], [])
    with_value = (*_TAKE_A_VALUE, *_TAKE_A_VALUE_TOO.get(words[0], ()))
    rest = iter(words[1:])
    for word in rest:
        if word == "--":
            break
        if not word.startswith("-"):
            found.operands.append(word)
            continue
        name, equals, value = word.partition("=")
        value = next(rest, "") if name in with_value and not equals else value
        found.options.append(("--workspace" if (words[0], name) == ("npm", "-w") else name, value))
    return found


def _by_manager(given: _Arguments, folder: str, packages: Packages) -> Call | None:
    operands = given.operands
    if operands[:1] == ["workspace"] and operands[1:]:
        given, operands = _Arguments([], [("--filter", operands[1])]), operands[2:]
    names = [o for o in operands if o not in ("workspaces", "foreach", "run", "run-script")][:1]
    if "workspaces" in operands[:1] or given.has((*_EVERYWHERE, *_FILTERS)):
        call = _in_workspaces(names, given, packages)
    else:
        call = Call(_matching(names, moved(folder, *given.values(*_FOLDERS)), packages))
    return call if call.scripts else None


def _by_nx(given: _Arguments, packages: Packages) -> Call:
    match given.operands:
        case ["run-many" | "affected", *rest]:
            return _in_workspaces([*given.values("--target", "--targets"), *rest], given, packages)
        case ["run", target, *_]:
            project, _, task = target.partition(":")
        case [task, project, *_]:
            pass
        case tasks:
            return _in_workspaces(tasks, given, packages)
    return _in_workspaces([task], _Arguments([], [("--filter", project)]), packages)


def _in_workspaces(tasks: Sequence[str], given: _Arguments, packages: Packages) -> Call:
    filters = given.values(*_FILTERS)
    wanted = [pattern for pattern in filters if not pattern.startswith("!")]
    unwanted = [*given.values(*_EXCLUDES), *(p[1:] for p in filters if p.startswith("!"))]
    workspaces = [package for package in packages.values() if package.folder]
    chosen = [package for package in workspaces if _is_named(package, wanted)] or workspaces
    scripts = [
        (package.folder, name)
        for package in chosen
        for task in tasks
        for name in task.split(",")
        if name in package.scripts and not _is_named(package, unwanted)
    ]
    return Call(scripts, across=True)


def _is_named(package: Manifest, patterns: Iterable[str]) -> bool:
    names = (package.folder, package.name or "", posixpath.basename(package.name or ""))
    return any(fnmatchcase(name, p.strip("./{}^")) for p in patterns for name in names)


def _matching(patterns: Iterable[str], folder: str, packages: Packages) -> list[tuple[str, str]]:
    """`*` stops at a colon, and `**` does not."""
    names = packages[folder].scripts if folder in packages else {}
    return [
        (folder, name)
        for pattern in patterns
        for name in names
        if name == pattern
        or (
            fnmatchcase(name, pattern)
            and ("**" in pattern or name.count(":") == pattern.count(":"))
        )
    ]


def moved(folder: str, *steps: str) -> str:
    """Where `cd` leads. The root is empty."""
    path = posixpath.normpath(posixpath.join(folder, *steps))
    return "" if path == "." else path
