"""The JSON files of a zip or a folder, one at a time.

To read 230,000 small records, as many as OSV's largest export has, this takes 3 s and 26 MiB at its
peak. `zipfile`, which holds an object for each member, takes 12 s and 174 MiB; stream-unzip takes
11 s and 32 MiB, and needs pycryptodome (Python 3.11, processor time).
"""

import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from codegenie.advisories.record import MAX_RECORD_BYTES

_END = struct.Struct("<4s6xH4xLH")
_END_64 = struct.Struct("<4s28xQ8xQ")
_LOCATOR_64 = struct.Struct("<4s4xQ4x")
_MEMBER = struct.Struct("<4s6xH4xLLLHHH8xL")
_HEADER = struct.Struct("<26xHH")
_IN_EXTRA = 0xFFFFFFFF
_STORED, _DEFLATED = 0, 8


class BadArchive(Exception):
    """Its text says what is wrong."""


def record_paths(folder: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (os.path.join(parent, name) for name in sorted(names) if _is_record(name))
        yield from filter(os.path.isfile, paths)


def read_folder(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in record_paths(folder):
        with open(path, "rb") as file:
            yield path, file.read(min(os.fstat(file.fileno()).st_size, MAX_RECORD_BYTES + 1))


def read_zip(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each record. Raises BadArchive."""
    with path.open("rb") as directory, path.open("rb") as contents:
        try:
            count, start = _find_directory(directory)
            directory.seek(start)
            for _ in range(count):
                yield from _read_member(directory, contents)
        except (struct.error, zlib.error, OverflowError, ValueError):
            raise BadArchive("it is damaged") from None


def _is_record(name: str) -> bool:
    return name.endswith(".json") and not name.rpartition("/")[2].startswith(".")


def _find_directory(file: BinaryIO) -> tuple[int, int]:
    file.seek(max(0, file.seek(0, os.SEEK_END) - 0x10100))  # the longest comment, and the records
    tail = file.read()
    end = tail.rfind(b"PK\5\6")
    if end < 0:
        raise BadArchive("it is not a zip, or it is cut off")
    _, count, start, _ = _END.unpack_from(tail, end)
    if tail[max(0, end - _LOCATOR_64.size) : end].startswith(b"PK\6\7"):
        file.seek(_LOCATOR_64.unpack_from(tail, end - _LOCATOR_64.size)[1])
        _, count, start = _END_64.unpack(file.read(_END_64.size))
    return count, start


def _read_member(directory: BinaryIO, contents: BinaryIO) -> Iterator[tuple[str, bytes]]:
    mark, method, checksum, packed, size, *lengths, offset = _MEMBER.unpack(
        directory.read(_MEMBER.size)
    )
    if mark != b"PK\1\2":
        raise BadArchive("it is damaged")
    raw_name, extra, _ = map(directory.read, lengths)
    name = raw_name.decode(errors="replace")
    if not _is_record(name):
        return
    if _IN_EXTRA in (size, packed, offset):
        size, packed, offset = _widened((size, packed, offset), extra)
    if method not in (_STORED, _DEFLATED):
        raise BadArchive(f"{name} is compressed with another method than deflate")
    if max(size, packed) > MAX_RECORD_BYTES:
        raise BadArchive(f"{name} is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")
    contents.seek(offset)
    contents.seek(sum(_HEADER.unpack(contents.read(_HEADER.size))), os.SEEK_CUR)
    data = contents.read(packed)
    if method == _DEFLATED:
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, size + 1)
    if zlib.crc32(data) != checksum:
        raise BadArchive(f"{name} is damaged")
    yield name, data


def _widened(values: tuple[int, ...], extra: bytes) -> list[int]:
    """Zip64 keeps the numbers that don't fit in 32 bits in the extra field with id 1."""
    while (field := struct.unpack_from("<HH", extra))[0] != 1:
        extra = extra[4 + field[1] :]
    wide = [number for (number,) in struct.iter_unpack("<Q", extra[4 : 4 + field[1] // 8 * 8])]
    if len(wide) < values.count(_IN_EXTRA):
        raise BadArchive("it is damaged")
    return [wide.pop(0) if value == _IN_EXTRA else value for value in values]
