"""The records of bun.lock, checked."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from codegenie import CodegenieError
from codegenie.ext import one_line
from codegenie_node import ext

TEXT, BINARY = ext.LOCKFILES["bun"]
REMEDY = "Restore it from git, or run `bun install` to write it again."
_NEWEST = 3
_TOKEN = re.compile(
    r'("(?:[^"\\]|\\.)*+")(?:\s|//.*+|/\*(?s:.*?)\*/)*+(:)?|//.*|/\*(?s:.*?)\*/|([\[{])|([\]}])'
)


class Details(msgspec.Struct, rename="camel"):
    """What the file records of a package's manifest, or a workspace's."""

    name: str = ""
    version: str = ""
    dependencies: dict[str, str] = {}
    dev_dependencies: dict[str, str] = {}
    optional_dependencies: dict[str, str] = {}
    peer_dependencies: dict[str, str] = {}
    optional_peers: list[str] = []
    bundled: bool = False


class BunDocument(msgspec.Struct, rename="camel"):
    lockfile_version: int
    workspaces: dict[str, Details]
    packages: dict[str, list[str | Details]] = {}
    """By place in the tree: `a/b` is the `b` that `a` has for itself."""


class Member(NamedTuple):
    """An object or a list in the file."""

    keys: tuple[str, ...]
    line: int
    start: int
    end: int


def read_data(text: str, name: str) -> dict[str, Any]:
    data = ext.parse_jsonc(text)
    if data is None:
        raise CodegenieError(f"{name} is not a Bun lockfile: it is not a JSON object.", REMEDY)
    return data


def read_document(text: str, name: str) -> BunDocument:
    data = read_data(text, name)
    version = data.get("lockfileVersion")
    if isinstance(version, int) and not 0 <= version <= _NEWEST:
        raise CodegenieError(
            f"{name} has lockfileVersion {version}; codegenie reads 0 to {_NEWEST}.",
            "Upgrade codegenie.",
        )
    try:
        document = msgspec.convert(data, BunDocument)
    except msgspec.ValidationError as error:
        raise CodegenieError(f"{name} is not a Bun lockfile: {error}.", REMEDY) from None
    if "" not in document.workspaces:
        raise CodegenieError(f"{name} is not a Bun lockfile: it lacks the root project.", REMEDY)
    return document


def entries_in(text: str, name: str) -> dict[str, Member]:
    """Where each of `packages` stands, in a text that `read_data` accepts."""
    found = (m for m in _members(text, name) if len(m.keys) == 2 and m.keys[0] == "packages")
    return {member.keys[1]: member for member in found}


def _members(text: str, name: str) -> Iterator[Member]:
    opened: list[tuple[str, int, int, set[str]]] = []
    key, line, counted = "", 1, 0
    for token in _TOKEN.finditer(text):
        line += text.count("\n", counted, token.start())
        counted = token.start()
        if token[2]:
            key = json.loads(token[1], strict=False)
            # Bun takes the first of two, and other readers take the last.
            if key in opened[-1][3]:
                problem = f'{name} has "{one_line(key, 80)}" a second time, in line {line}.'
                raise CodegenieError(problem, REMEDY)
            opened[-1][3].add(key)
        elif token[3]:
            opened.append((key, line, token.start(), set()))
        elif token[4]:
            keys = tuple(outer[0] for outer in opened[1:])
            _, first_line, start, _ = opened.pop()
            yield Member(keys, first_line, start, token.end())
