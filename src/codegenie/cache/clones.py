"""A fleet's clones, as far as the size limit goes. They lie in the state folder.

Whoever works in one records afterwards whether it holds anything that its remote lacks. It may be
deleted only if it held nothing, and no file of it has been touched since.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import platformdirs

from codegenie.files import remove

_RECORD = "codegenie-size"
_DOOMED = ".deleting"


class _Record(msgspec.Struct):
    size: int
    state: str | None
    """Of all its files. None if it must stay."""


@dataclass(frozen=True)
class Clone:
    folder: Path
    size: int
    used: float
    must_stay: bool


def clones_folder() -> Path:
    return platformdirs.user_state_path("codegenie") / "fleet" / "clones"


def record_clone(folder: Path, *, must_stay: bool) -> int:
    """Call it while holding the clone's lock. Returns how many bytes it has grown."""
    before, (size, state) = _read(folder), _survey(folder)
    _write(folder, _Record(size, None if must_stay else state))
    return size - (before.size if before else 0)


def clones() -> Iterator[Clone]:
    for folder in sorted(clones_folder().glob("[!.]*/.git")):
        with suppress(OSError):
            if (record := _read(folder.parent)) is None:
                _write(folder.parent, record := _Record(_survey(folder.parent)[0], None))
            used = (folder / _RECORD).stat().st_mtime
            yield Clone(folder.parent, record.size, used, record.state is None)


def remove_if_untouched(folder: Path) -> bool:
    from filelock import FileLock

    doomed = folder.with_name(f".{folder.name}{_DOOMED}")
    with suppress(OSError), FileLock(folder.with_name(f".{folder.name}.lock"), timeout=0):
        record, (size, state) = _read(folder), _survey(folder)
        if record and record.state == state:
            folder.rename(doomed)  # so that a kill leaves no half of a clone
            remove_leftovers()
            return True
        _write(folder, _Record(size, None))
    return False


def remove_leftovers() -> None:
    for doomed in clones_folder().glob(f".*{_DOOMED}"):
        with suppress(OSError):
            remove(doomed)


def _read(folder: Path) -> _Record | None:
    try:
        return msgspec.json.decode((folder / ".git" / _RECORD).read_bytes(), type=_Record)
    except (OSError, msgspec.DecodeError):
        return None


def _write(folder: Path, record: _Record) -> None:
    """In place, which can't bring back a folder that has just been deleted."""
    (folder / ".git" / _RECORD).write_bytes(msgspec.json.encode(record))


def _survey(folder: Path) -> tuple[int, str]:
    size, digest = 0, hashlib.sha256()
    for parent, folders, names in os.walk(folder):
        folders.sort()
        digest.update(ascii(folders).encode())
        for name in sorted(set(names) - {_RECORD}):
            with suppress(FileNotFoundError):
                status = os.lstat(os.path.join(parent, name))
                size += status.st_size
                facts = name, status.st_ino, status.st_size, status.st_ctime_ns
                digest.update(ascii(facts).encode())
    return size, digest.hexdigest()
