"""Writes the manual's tables of commands and settings from the code: `python scripts/reference.py`.

On each page, the text above MARKER is written by hand, and all below it is replaced.
"""

import ast
import dataclasses
import inspect
import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import click
from msgspec import inspect as types

from codegenie.cli.main import cli
from codegenie.gate.settings import CORE_TABLES
from codegenie.plugins.loading import installed_plugins

REFERENCE = Path(__file__).resolve().parent.parent / "docs/reference"
MARKER = "<!-- scripts/reference.py writes the rest of this page from the code. -->"
SHARED_BY = 3
"""A flag that this many commands have in common is described once."""

Row = tuple[str, ...]


def table(heading: Row, rows: Iterable[Row]) -> str:
    lines = [heading, ("---",) * len(heading), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def paragraphs(text: str) -> list[str]:
    return [
        textwrap.fill(" ".join(part.split()), 100, break_on_hyphens=False)
        for part in text.split("\n\n")
        if part.strip()
    ]


def one_of(values: Iterable[str]) -> str:
    *first, last = (f"`{value}`" for value in values)
    return f"{', '.join(first)} or {last}" if first else last


def commands_under(context: click.Context) -> Iterator[click.Context]:
    """The context of each visible command below this one, a group before its members."""
    group = context.command
    if isinstance(group, click.Group):
        for name in group.list_commands(context):
            command = group.get_command(context, name)
            if command and not command.hidden:
                inner = click.Context(command, context, name)
                yield inner
                yield from commands_under(inner)


def flag_rows(context: click.Context) -> list[Row]:
    options = (param for param in context.command.params if isinstance(param, click.Option))
    return [flag_row(option, context) for option in options if not option.hidden]


def flag_row(option: click.Option, context: click.Context) -> Row:
    flag, notes = option.opts[0], [option.help or ""]
    extra = option.get_help_extra(context)
    if isinstance(option.type, click.Choice):
        flag += f" {'|'.join(option.type.choices)}"
    elif not option.is_flag:
        flag += f" {option.make_metavar(context)}"
    if isinstance(option.type, click.IntRange) and option.type.max is not None:
        notes.append(f"It may be {option.type.min:,} to {option.type.max:,}.")
    if "default" in extra:
        notes.append(f"The default is `{extra['default']}`.")
    if "envvars" in extra:
        notes.append(f"{one_of(extra['envvars'])} sets it too.")
    if option.required:
        notes.append("Required.")
    return f"`{flag}`", " ".join(notes)


def commands_page() -> Iterator[str]:
    contexts = list(commands_under(click.Context(cli, info_name="codegenie")))
    uses = Counter(row for context in contexts for row in flag_rows(context))
    shared: dict[str, Row] = {}
    for row, count in uses.most_common():
        # Commands differ in the formats that they offer, so each lists its own.
        if count >= SHARED_BY and not row[0].startswith("`--format"):
            shared.setdefault(row[0], row)
    yield "## Shared flags"
    yield table(("Flag", "Meaning"), sorted(shared.values()))
    for context in contexts:
        yield from command_section(context, list(shared.values()))


def command_section(context: click.Context, shared: Sequence[Row]) -> Iterator[str]:
    command, rows = context.command, flag_rows(context)
    name = context.command_path.removeprefix("codegenie ")
    yield f"{'#' * (2 + name.count(' '))} `{name}`"
    if not isinstance(command, click.Group):
        arguments = " ".join(command.collect_usage_pieces(context))
        yield f"```text\n{context.command_path} {arguments}\n```"
    yield from paragraphs(command.help or "")
    if own := [row for row in rows if row not in shared]:
        yield table(("Flag", "Meaning"), own)
    if names := [f"`{row[0].strip('`').split()[0]}`" for row in rows if row in shared]:
        yield from paragraphs(f"[Shared flags](#shared-flags): {', '.join(names)}.")


def definition(cls: type) -> ast.ClassDef:
    node = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]
    assert isinstance(node, ast.ClassDef)
    return node


def field_docstrings(cls: type) -> dict[str, str]:
    """The string below each field, which Python drops at run time. A subclass's own wins."""
    found = {}
    for owner in filter(dataclasses.is_dataclass, reversed(cls.__mro__)):
        for statement, below in pairwise(definition(owner).body):
            match statement, below:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = text
    return found


def settings_tables() -> Iterator[tuple[str, type]]:
    """Each table's heading in TOML and its dataclass, with lists of tables after their parent."""
    tables = dict(CORE_TABLES)
    for loaded in installed_plugins():
        tables |= loaded.plugin.settings
    for name, cls in sorted(tables.items()):
        yield f"[{name}]", cls
        for field in types.type_info(cls).fields:
            match field.type:
                case types.ListType(item_type=types.DataclassType(cls=inner)):
                    yield f"[[{name}.{field.name}]]", inner


PLAIN_TYPES = {
    types.BoolType: "boolean",
    types.DataclassType: "table",
    types.DateType: "date",
    types.DictType: "table",
    types.StrType: "string",
}


def type_in_words(info: types.Type) -> str:
    match info:
        case types.UnionType():
            given = (part for part in info.types if not isinstance(part, types.NoneType))
            return " or ".join(map(type_in_words, given))
        case types.LiteralType():
            return one_of(map(json.dumps, info.values))
        case types.ListType() | types.VarTupleType():
            item = type_in_words(info.item_type)
            return f"list of {item}s" if item.isalpha() else f"list of {item}"
        case types.IntType() | types.FloatType():
            bounds = {"above": info.gt, "from": info.ge, "below": info.lt, "up to": info.le}
            words = [f"{word} {bound:,g}" for word, bound in bounds.items() if bound is not None]
            return " ".join(["integer" if isinstance(info, types.IntType) else "number", *words])
    return PLAIN_TYPES[type(info)]


def default_in_words(field: types.Field) -> str:
    if field.required:
        return "required"
    value = field.default_factory() if callable(field.default_factory) else field.default
    return "not set" if value in (None, {}, []) else f"`{json.dumps(value)}`"


def settings_page() -> Iterator[str]:
    for heading, cls in settings_tables():
        meanings = field_docstrings(cls)
        rows = [
            (
                f"`{field.name}`",
                type_in_words(field.type),
                default_in_words(field),
                meanings.get(field.name, ""),
            )
            for field in types.type_info(cls).fields
        ]
        yield f"## `{heading}`"
        yield from paragraphs(ast.get_docstring(definition(cls)) or "")
        yield table(("Key", "Type", "Default", "Meaning"), rows)


def pages() -> dict[Path, str]:
    """What each generated page should hold."""
    wanted = {}
    for name, blocks in {"commands.md": commands_page(), "settings.md": settings_page()}.items():
        by_hand = (REFERENCE / name).read_text().partition(MARKER)[0]
        wanted[REFERENCE / name] = "\n\n".join([by_hand + MARKER, *blocks]) + "\n"
    return wanted


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
