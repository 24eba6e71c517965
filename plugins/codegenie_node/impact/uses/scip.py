"""Reading a SCIP index, which indexer.cjs writes as a line of JSON for each document."""

import re
from collections.abc import Iterator
from typing import Annotated, BinaryIO, NamedTuple

from msgspec import DecodeError, Meta, Struct, json

from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.source.uses import Position

MAX_DOCUMENT_BYTES = 256 * 1024 * 1024
_DEFINITION = 1
_NAME = r"`(?:[^`]|``)*+`|[\w$+-]*+"
_DESCRIPTOR = re.compile(rf"\(({_NAME})\)|\[({_NAME})\]|({_NAME})(\(\w*\)\.|[/#.:!])")
_SOURCE_FILE = re.compile(r"\.([cm]?[jt]sx?|json)$")
_ANONYMOUS = re.compile(r"typeLiteral\d+")


class _Occurrence(Struct):
    range: Annotated[list[int], Meta(min_length=3, max_length=4)]
    symbol: str = ""
    symbol_roles: int = 0


class _Relationship(Struct):
    symbol: str = ""
    is_reference: bool = False


class _SymbolInformation(Struct):
    symbol: str = ""
    relationships: tuple[_Relationship, ...] = ()


class _Document(Struct):
    relative_path: str
    occurrences: tuple[_Occurrence, ...] = ()
    symbols: tuple[_SymbolInformation, ...] = ()


class Reference(NamedTuple):
    start: Position
    end_column: int | None
    """None if it ends on another line."""
    symbol: str


class Document(NamedTuple):
    path: str
    references: list[Reference]
    """A member that overrides or implements another counts as a reference to that one."""


class Symbol(NamedTuple):
    package: str
    module: str | None
    """The name in the `declare module` that holds it."""
    names: tuple[str, ...]
    """From the outermost inwards. Empty for a module."""
    is_numbered: bool
    """The indexer has put a counter after the last name."""


def read_documents(index: BinaryIO) -> Iterator[Document]:
    """Raises StepFailed at one that is damaged, or over the limit."""
    while line := index.readline(MAX_DOCUMENT_BYTES):
        try:
            document = json.decode(line, type=_Document)
        except (DecodeError, UnicodeError) as error:
            too_large = f"a part of it is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB"
            problem = too_large if len(line) == MAX_DOCUMENT_BYTES else error
            raise StepFailed("no_index", f"the index can't be read: {problem}") from None
        yield Document(document.relative_path, list(_references(document)))


def parse_symbol(text: str) -> Symbol | None:
    """None for a symbol that is local to a file."""
    words = text.split(" ", 4)
    if len(words) < 5:
        return None
    names: list[str] = []
    module, in_path, numbered = None, True, False
    for match in _DESCRIPTOR.finditer(words[4]):
        name = match[1] or match[2] or match[3] or ""
        name = name[1:-1].replace("``", "`") if name.startswith("`") else name
        if in_path:
            in_path = not _SOURCE_FILE.search(name)
        elif match[4] == "/" and name.startswith(("'", '"')):
            module = name[1:-1]
        elif not _ANONYMOUS.fullmatch(name):
            names.append(re.sub(r"^<[gs]et>", "", name).strip("<>'\""))
            numbered = match[4] == ":"
    return Symbol(words[2], module, tuple(names), numbered)


def _references(document: _Document) -> Iterator[Reference]:
    overridden = {
        known.symbol: [related.symbol for related in known.relationships if related.is_reference]
        for known in document.symbols
    }
    for occurrence in document.occurrences:
        line, column, *end = occurrence.range
        defines = occurrence.symbol_roles & _DEFINITION
        for meant in overridden.get(occurrence.symbol, []) if defines else [occurrence.symbol]:
            yield Reference((line, column), end[0] if len(end) == 1 else None, meant)
