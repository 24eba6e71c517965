"""A CI job, whichever system runs it, and forgiving ways into the YAML that declares one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

from codegenie import CodegenieError, Snapshot
from codegenie_node.project.formats import parse_yaml_mapping

UNKNOWN = "\0"
"""Stands in a text for what only the CI system knows, such as a secret."""
MAX_BYTES = 256 * 1024
MAX_ITEMS = 200
"""With YAML's aliases, a small file can spell out any number of them."""
_MAX_VALUE = 8192
_REFERENCE = re.compile(r"\$(?:\{(\w+)(?:(:?[-?])([^{}]*))?\}|([A-Za-z_]\w*))")
_NODE_IMAGE = re.compile(r"(?:.*/)?node:([\w.]+).*")


@dataclass(frozen=True)
class Container:
    """A server beside the job."""

    image: str
    source: str
    names: tuple[str, ...] = ()
    """The host names that lead to it."""
    env: Mapping[str, str] = field(default_factory=dict)
    ports: tuple[str, ...] = ()
    """Such as `5433:5432`."""
    command: str = ""


@dataclass(frozen=True)
class Step:
    script: str
    env: Mapping[str, str]
    """Its own variables, over those of its job and its file."""
    folder: str = ""
    """From the repository's root."""


@dataclass(frozen=True)
class Job:
    """One cell of a matrix is a job of its own."""

    source: str
    steps: tuple[Step, ...]
    node: tuple[str, ...] = ()
    """Versions as they are written, such as `20.x` or `lts/iron`."""
    node_files: tuple[str, ...] = ()
    """The files that it takes the version from, from the repository's root."""
    containers: tuple[Container, ...] = ()


def small_text(snapshot: Snapshot, path: str) -> str:
    """Empty for a file that is absent, or too large to have been written by hand."""
    return snapshot.text(path) if path in snapshot and snapshot.size(path) <= MAX_BYTES else ""


def document(snapshot: Snapshot, path: str) -> dict[str, Any]:
    """Empty for a file that can't be read."""
    content = small_text(snapshot, path)
    return _parsed(content) if content else {}


@lru_cache(maxsize=64)  # each cell of a matrix asks again for the actions that it uses
def _parsed(content: str) -> dict[str, Any]:
    try:
        return table(parse_yaml_mapping(content, "The file"))
    except CodegenieError:
        return {}


def table(value: object, depth: int = 3) -> dict[str, Any]:
    """A mapping with its `<<` keys merged in. Anything else is empty."""
    if not isinstance(value, dict):
        return {}
    merged: dict[str, Any] = {}
    for parent in reversed(items(value.get("<<"))[:8] if depth else []):
        merged |= table(parent, depth - 1)
    return merged | {key: inner for key, inner in value.items() if key != "<<"}


def items(value: object) -> list[Any]:
    """A list, where one item may stand for a list of itself."""
    return value[:MAX_ITEMS] if isinstance(value, list) else [value] if value else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def texts(value: object) -> list[str]:
    """The texts in a list, and in the lists that anchors have put into it."""

    def leaves(value: object, depth: int) -> Iterator[object]:
        for item in items(value):
            yield from leaves(item, depth - 1) if isinstance(item, list) and depth else [item]

    return [leaf for leaf in islice(leaves(value, 2), MAX_ITEMS) if isinstance(leaf, str)]


def variables(value: object) -> dict[str, str]:
    """From a mapping, or a list of `NAME=value`."""
    if isinstance(value, list):
        pairs = (entry.partition("=") for entry in texts(value))
        return {name: content for name, equals, content in pairs if equals}
    return {name: content for name, content in table(value).items() if isinstance(content, str)}


def expand(value: str, env: Mapping[str, str]) -> str:
    """With `$NAME`, `${NAME}` and `${NAME:-default}` filled in."""

    def filled(match: re.Match[str]) -> str:
        known = env.get(match[1] or match[4])
        if not known and (match[2] or "").endswith("-"):
            return match[3].strip("\"'")
        return UNKNOWN if known is None else known

    expanded = _REFERENCE.sub(filled, value) if len(value) <= _MAX_VALUE else UNKNOWN
    return expanded if len(expanded) <= _MAX_VALUE else UNKNOWN


def expand_all(env: Mapping[str, str], outer: Mapping[str, str]) -> dict[str, str]:
    """Each value may refer to `outer`, and to those before it."""
    known = dict(outer)
    for name, value in env.items():
        known[name] = expand(value, known)
    return {name: known[name] for name in env}


def node_of_image(image: str) -> tuple[str, ...]:
    return (match[1],) if (match := _NODE_IMAGE.fullmatch(image)) else ()
