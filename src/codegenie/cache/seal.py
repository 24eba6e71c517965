"""A record of all that a cached folder holds, to tell later whether it still holds just that.

Content decides, so a folder that was copied or restored whole stays good. To keep that cheap, a
file is read again only if its status has changed, or the machine has restarted: a power cut can
lose a file's content and keep its status.
"""

import hashlib
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from codegenie.files import write_atomically

SEAL = ".seal"
SIZE = ".size"
USERS = ".users"
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_CLOCK_TICK_NS = 20_000_000
_CHUNK = 1 << 20

Status = tuple[int, int, int, int]


class Seal(msgspec.Struct, frozen=True):
    key: str
    boot: str
    contents: dict[bytes, bytes]
    """What is at each path."""
    statuses: dict[bytes, Status]
    """Of each file when it was read: its size, inode, and times of modification and change."""


def seal(folder: Path, key: str, earlier: Seal | None = None) -> Seal:
    """Record the folder as it is now. `earlier` spares reading the files that are as they were."""
    found, size = _survey(folder, key, earlier)
    write_atomically(folder / SIZE, str(size).encode())
    write_atomically(folder / SEAL, msgspec.msgpack.encode(found))
    return found


def intact_seal(folder: Path, key: str) -> Seal | None:
    """None if the folder has no seal, or differs from it."""
    try:
        stored = msgspec.msgpack.decode((folder / SEAL).read_bytes(), type=Seal)
        found, _ = _survey(folder, key, stored)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    if (found.key, found.contents) != (stored.key, stored.contents):
        return None
    if found != stored:
        with suppress(OSError):  # it only saves the next run some reading
            write_atomically(folder / SEAL, msgspec.msgpack.encode(found))
    return found


def still_matches(folder: Path, known: Seal) -> bool:
    try:
        return _survey(folder, known.key, known)[0].contents == known.contents
    except OSError:
        return False


def _survey(folder: Path, key: str, earlier: Seal | None) -> tuple[Seal, int]:
    """The seal that the folder would get now, and its size."""
    found, size = Seal(key, _boot(), {}, {}), 0
    known = earlier.statuses if earlier and earlier.boot == found.boot else {}
    # A second write within one tick of the clock leaves the times as they are.
    settled = time.time_ns() - _CLOCK_TICK_NS
    root = os.fsencode(folder) + b"/"
    for path, status in _walk(root):
        if not stat.S_ISREG(status.st_mode):
            is_link = stat.S_ISLNK(status.st_mode)
            found.contents[path] = b">" + os.readlink(root + path) if is_link else _kind(status)
            continue
        now = status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
        same = earlier.contents.get(path) if earlier and known.get(path) == now else None
        found.contents[path] = same or _kind(status) + _digest(root + path)
        size += status.st_size
        if status.st_ctime_ns < settled:
            found.statuses[path] = now
    return found, size


def _walk(root: bytes) -> Iterator[tuple[bytes, os.stat_result]]:
    own = tuple(map(os.fsencode, (SEAL, SIZE, USERS, ".writing-")))
    pending = [b""]
    while pending:
        folder = pending.pop()
        descriptor = os.open(root + folder, os.O_RDONLY)
        try:
            for name in os.listdir(root + folder):
                if folder or not name.startswith(own):
                    status = os.lstat(name, dir_fd=descriptor)
                    yield folder + name, status
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(folder + name + b"/")
        finally:
            os.close(descriptor)


def _kind(status: os.stat_result) -> bytes:
    """Its type, and what its owner may do. The rest of the mode follows the umask of a restore."""
    return b"%o" % (stat.S_IFMT(status.st_mode) | status.st_mode & stat.S_IRWXU)


def _digest(path: bytes) -> bytes:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
    return digest.digest()[:16]


@cache
def _boot() -> str:
    """Where a restart can't be told, each process counts as one."""
    try:
        return _BOOT_ID.read_text()
    except OSError:
        return secrets.token_hex()
