"""YAML, TOML, JSON with comments, and where things stand in them, for a finding to point at."""

import codecs
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from codegenie import CodegenieError, Snapshot
from codegenie.ext import MAX_NESTING, one_line, parse_json_object, refuse_conflict

MAX_YAML_SIZE = 16 * 1024 * 1024
"""Parsing takes about 30 times as much memory."""
_NESTING = re.compile(rf"(?:[\[{{][^\[\]{{}}]*+){{{MAX_NESTING}}}|(?:[-?] ++){{{MAX_NESTING}}}")
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT_OR_SPACE = re.compile(rf"{_STRING}|//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)|[^\S\n ]|\ufeff")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")
_CONTENT = r'(?:[^"\\]++|\\.)*+'
_OPENS = r"\s*+:\s*+\{"
_BRACE = re.compile(
    rf'(?:[^"{{}}]++|"{_CONTENT}"(?!{_OPENS}))*+(?:"({_CONTENT})"{_OPENS}|([{{}}]))'
)


def managers_text(snapshot: Snapshot, path: str) -> str:
    """The text of a file that package managers read, unless it is in a state that none can."""
    name = snapshot.describe(path)
    if snapshot.read(path).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise CodegenieError(
            f"{name} is saved as UTF-16, which package managers can't read.", "Save it as UTF-8."
        )
    refuse_conflict(text := snapshot.text(path), name)
    return text


def parse_yaml_mapping(text: str, name: str) -> dict[str, Any]:
    """The last document in `text`. Every scalar stays text, so `1.10` and `no` survive."""
    import yaml

    if len(text) > MAX_YAML_SIZE:
        raise CodegenieError(f"{name} is larger than the limit of {MAX_YAML_SIZE >> 20} MiB.")
    refuse_conflict(text, name)
    # The C loader recurses without a check, so deep nesting would end the process.
    if _NESTING.search(text):
        raise CodegenieError(f"{name} is nested more than {MAX_NESTING} levels deep.")
    try:
        documents = list(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except (yaml.YAMLError, RecursionError) as error:
        problem = one_line(str(error).replace('in "<unicode string>", ', "at "))
        raise CodegenieError(f"{name} is not valid YAML: {problem}", "Mend the file.") from None
    document = (documents[-1] if documents else None) or {}
    if not isinstance(document, dict):
        raise CodegenieError(f"{name} does not hold a YAML mapping.", "Mend the file.")
    return document


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        refuse_conflict(text, name)
        raise CodegenieError(f"{name} is not valid TOML: {error}.", "Mend the file.") from None


def parse_jsonc(text: str) -> dict[str, Any] | None:
    """The object in `text`, or None if it holds something else. An empty file is `{}`."""
    for noise in (_COMMENT_OR_SPACE, _TRAILING_COMMA):
        text = noise.sub(lambda match: (match[1] or " ").replace("\t", "\\t"), text)
    try:
        return parse_json_object(text.strip() or "{}", "The file")
    except CodegenieError:
        return None


def object_lines(text: str) -> Iterator[tuple[tuple[str, ...], int]]:
    """The keys that lead to each object in valid JSON, with the line on which it opens."""
    keys: list[str] = []
    line, position = 1, 0
    while match := _BRACE.match(text, position):
        line += text.count("\n", position, match.end())
        position = match.end()
        if match[2] == "}":
            keys.pop()
        else:
            keys.append(match[1] or "")
            yield tuple(keys[1:]), line


def key_line(text: str, *keys: str) -> int | None:
    """The line of the last of these nested keys that can be found, in JSON or YAML."""
    position = None
    for key in keys:
        pattern = re.compile(rf"""(?<![^\s{{,])(["']?){re.escape(key)}\1 *:""")
        if match := pattern.search(text, position or 0):
            position = match.end()
    return None if position is None else text.count("\n", 0, position) + 1
