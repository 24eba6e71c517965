"""A test runner's settings, from its flags and its files, as far as they are written out."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.steps import Invocation
from codegenie_node.project.formats import parse_toml, parse_yaml_mapping
from codegenie_node.project.manager_settings import table
from codegenie_node.project.manifest import Manifest
from codegenie_node.project.paths import join
from codegenie_node.project.tsconfig.load import leaves
from codegenie_node.source import syntax

COMPUTED = "\0"
"""Stands for a value that only running the file would tell."""
POSITIONAL = "_"

_SCRIPTS = (".js", ".ts", ".mjs", ".cjs", ".mts", ".cts")
_FILES = {
    "jest": [f"jest.config{extension}" for extension in (*_SCRIPTS, ".json")],
    "vitest": [f"{name}.config{e}" for name in ("vitest", "vite") for e in _SCRIPTS],
    "mocha": [f".mocharc{e}" for e in (*_SCRIPTS, ".yaml", ".yml", ".jsonc", ".json")],
    "bun:test": ["bunfig.toml"],
    "ava": [f"ava.config{extension}" for extension in _SCRIPTS],
}
_TAKES_VALUE = re.compile(
    r"[cfgmrRstu]|config|require|import|loader|experimentalloader|.*reporters?|.*destination|ui|file"
    r"|.*timeout|slow|f?grep|ignore|exclude|extension|spec|.*patterns?|shard|testshard|dir|root.*"
    r"|projects?|selectprojects|maxworkers|.*concurrency|env(ironment|file)?|testregex|testmatch"
    r"|jobs|retries|mode|pool|match|conditions|coverage(directory|provider)|outputfile"
    r"|preload|reruneach|seed|retry|coveragedir|reporteroutfile"
)
_NESTED_ELSEWHERE = ("coverage", "typecheck", "benchmark", "deps", "server", "globals", "transform")


class RunnerSetting(NamedTuple):
    key: str
    """In lower case, without hyphens."""
    value: str
    path: str
    name: str
    """The key as it was written."""


def settings(side: SourceSide, manifest: Manifest, step: Invocation) -> list[RunnerSetting]:
    found = list(_flags(step, manifest.path))
    named = [s.value for s in found if s.key in ("config", "c")]
    paths = (join(manifest.folder, name) for name in named or _FILES.get(step.program, []))
    if path := next((path for path in paths if path in side), None):
        found += [_setting(key, value, path) for key, value in _in_file(side, path, step.program)]
    if isinstance(own := manifest.data.get(step.program), dict):
        found += [_setting(key, value, manifest.path) for key, value in _in_table(own)]
    return found


def _setting(name: str, value: str, path: str) -> RunnerSetting:
    return RunnerSetting(name.replace("-", "").lower(), value, path, name)


def _flags(step: Invocation, path: str) -> Iterator[RunnerSetting]:
    options = [word.partition("=")[2] for word in step.env if word.startswith("NODE_OPTIONS=")]
    words = iter([*" ".join(options).split(), *step.args])
    for word in words:
        name, equals, value = word.partition("=")
        if word.endswith(">"):
            next(words, "")
        elif not word.startswith("-"):
            if word not in ("run", "watch", "2>&1"):
                yield RunnerSetting(POSITIONAL, word, path, word)
        elif word != "--":
            key = name.replace("-", "").lower()
            takes = _TAKES_VALUE.fullmatch(key) and (key != "u" or step.program == "mocha")
            yield _setting(name, value if equals else next(words, "") if takes else "true", path)


def _in_file(side: SourceSide, path: str, runner: str) -> Iterator[tuple[str, str]]:
    if path.endswith((".yaml", ".yml")):
        yield from _in_table(parse_yaml_mapping(side.text(path), path))
    elif path.endswith(".toml"):
        yield from _in_table(table(parse_toml(side.text(path), path), "test"))
    elif not path.endswith(syntax.SOURCE):
        yield from _in_table(side.json(path))
    else:
        for pair in syntax.find(side.tree(path), ("pair",)):
            owners = [syntax.name_of(n) for n in syntax.ancestors(pair) if n.type == "pair"]
            wanted = owners[:1] == ["test"] if runner == "vitest" else True
            value = syntax.field(pair, "value")
            if value and wanted and not any(owner in _NESTED_ELSEWHERE for owner in owners):
                yield from ((syntax.name_of(pair), item) for item in _values(value))


def _in_table(entries: dict[str, object]) -> Iterator[tuple[str, str]]:
    for key, value in entries.items():
        values = [str(value).lower()] if isinstance(value, bool) else list(leaves(value))
        yield from ((key, item) for item in values or [""])


def _values(node: Node) -> Iterator[str]:
    for element in syntax.parts(node) if node.type == "array" else [node]:
        if (text := syntax.string_value(element)) is not None:
            yield text.replace("\\\\", "\\")
        elif element.type == "regex":
            yield syntax.text_of(syntax.field(element, "pattern"))
        else:
            yield element.type if element.type in ("true", "false") else COMPUTED
    if node.type == "array" and not syntax.parts(node):
        yield ""
