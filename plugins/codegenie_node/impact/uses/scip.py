"""Reading a SCIP index, one document at a time. Field numbers are those of scip.proto."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO

from codegenie_node.source.found_uses import Position

MAX_DOCUMENT_BYTES = 256 * 1024 * 1024
_VARINT, _LENGTH = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_DEFINITION = 1
_NAME = r"`(?:[^`]|``)*+`|[\w$+-]*+"
_DESCRIPTOR = re.compile(rf"\(({_NAME})\)|\[({_NAME})\]|({_NAME})(\(\w*\)\.|[/#.:!])")
_SOURCE_FILE = re.compile(r"\.([cm]?[jt]sx?|json)$")
_ANONYMOUS = re.compile(r"typeLiteral\d+")


class BadIndex(Exception):
    pass


@dataclass(frozen=True)
class Reference:
    start: Position
    end_column: int | None
    """None if it ends on another line."""
    symbol: str


@dataclass(frozen=True)
class Document:
    path: str
    references: list[Reference]
    """A member that overrides or implements another counts as a reference to that one."""


@dataclass(frozen=True)
class Symbol:
    package: str
    module: str | None
    """The name in the `declare module` that holds it."""
    names: tuple[str, ...]
    """From the outermost inwards. Empty for a module."""
    is_numbered: bool
    """The indexer has put a counter after the last name."""


def read_documents(index: BinaryIO) -> Iterator[Document]:
    for number, value in _fields(index):
        if number == 2 and isinstance(value, bytes):
            yield _document(value)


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


def _document(data: bytes) -> Document:
    document = _message(data)
    overridden: dict[str, list[str]] = {}
    for information in map(_message, _bytes(document, 3)):
        related = map(_message, _bytes(information, 4))
        overridden[_text(information, 1)] = [_text(r, 1) for r in related if r.get(2) == [1]]
    references = []
    for occurrence in map(_message, _bytes(document, 2)):
        span = list(_integers(occurrence, 1))
        if len(span) not in (3, 4):
            raise BadIndex("an occurrence has no range")
        symbol = _text(occurrence, 2)
        defines = any(roles & _DEFINITION for roles in _integers(occurrence, 3))
        for meant in overridden.get(symbol, []) if defines else [symbol]:
            end = span[2] if len(span) == 3 else None
            references.append(Reference((span[0], span[1]), end, meant))
    return Document(_text(document, 1), references)


_Message = dict[int, list[int | bytes]]


def _message(data: bytes) -> _Message:
    message: _Message = {}
    for number, value in _fields(BytesIO(data)):
        message.setdefault(number, []).append(value)
    return message


def _bytes(message: _Message, number: int) -> list[bytes]:
    return [value for value in message.get(number, ()) if isinstance(value, bytes)]


def _text(message: _Message, number: int) -> str:
    return b"".join(_bytes(message, number)[-1:]).decode(errors="replace")


def _integers(message: _Message, number: int) -> Iterator[int]:
    """Repeated numbers may be packed or not."""
    for value in message.get(number, ()):
        if isinstance(value, int):
            yield value
        else:
            stream = BytesIO(value)
            while first := stream.read(1):
                yield _varint(first, stream)


def _fields(stream: BinaryIO) -> Iterator[tuple[int, int | bytes]]:
    while first := stream.read(1):
        number, kind = divmod(_varint(first, stream), 8)
        if kind == _VARINT:
            yield number, _varint(stream.read(1), stream)
        elif kind == _LENGTH:
            yield number, _take(stream, _varint(stream.read(1), stream))
        elif kind in _FIXED_SIZES:
            _take(stream, _FIXED_SIZES[kind])
        else:
            raise BadIndex("it is not in the protobuf format")


def _varint(byte: bytes, stream: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        if not byte:
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
        byte = stream.read(1)
    raise BadIndex("a number in it has no end")


def _take(stream: BinaryIO, size: int) -> bytes:
    if size > MAX_DOCUMENT_BYTES:
        raise BadIndex(f"a part of it is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
    data = stream.read(size)
    if len(data) < size:
        raise BadIndex("it is cut off")
    return data
