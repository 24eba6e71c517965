"""The text of a codegenie.toml: what it held before, and what `init` adds."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from codegenie.ext import one_line

_WIDTH = 98


@dataclass(frozen=True)
class Entry:
    setting: str
    value: Any
    reason: str
    proposed: bool = False
    """It is for a person to choose, and so is written as a comment."""


def value_in(settings: Mapping[str, Any], name: str) -> Any:
    """None for a dotted name that is not set."""
    found: Any = settings
    for key in name.split("."):
        found = found.get(key) if isinstance(found, Mapping) else None
    return found


def as_override(setting: tuple[str, Any]) -> str:
    """As `--set` takes it."""
    name, value = setting
    return f"{name}={value if isinstance(value, str) else inline(value)}"


def inline(value: Any) -> str:
    return str(_item(value).as_string())


def settings_text(existing: str, header: Sequence[str], entries: Sequence[Entry]) -> str:
    """A comment that `existing` has is not repeated. Only a new file gets the `header`."""
    document = tomlkit.parse(existing)
    for paragraph in () if existing.strip() else header:
        for line in _lines(paragraph):
            document.add(tomlkit.comment(line))
    said = None
    for entry in entries:
        *parents, key = entry.setting.split(".")
        proposal = f"{key} = {inline(entry.value)}"
        if entry.proposed and f"# {proposal}" in existing and _lines(entry.reason)[0] in existing:
            continue
        table = _table(document, parents)
        lines = _lines(entry.reason) if said != (parents, entry.reason) else []
        for line in [*lines, *[one_line(proposal, 2000)] * entry.proposed]:
            # A table that is written in one line, or in pieces, has no place for a comment.
            (table if isinstance(table, Table) else document).add(tomlkit.comment(line))
        if not entry.proposed:
            table[key] = _item(entry.value)
        said = parents, entry.reason
    return tomlkit.dumps(document).strip() + "\n"


def _table(document: tomlkit.TOMLDocument, names: Sequence[str]) -> Any:
    table: Any = document
    for name in names:
        if name not in table:
            is_inline = isinstance(table, InlineTable)
            table[name] = tomlkit.inline_table() if is_inline else tomlkit.table()
        table = table[name]
    return table


def _item(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update(value)
    return table


def _lines(text: str) -> list[str]:
    indent = text[: len(text) - len(text.lstrip(" "))]
    return textwrap.wrap(
        one_line(text, 600), _WIDTH, initial_indent=indent, subsequent_indent=indent * 2
    )
