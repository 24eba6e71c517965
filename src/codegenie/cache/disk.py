"""Telling that a disk is full, and saying so."""

import errno
import os
from pathlib import Path

from codegenie.errors import CodegenieError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_FULL_BELOW = 1024 * 1024
_BYTES_PER_FILE = 16 * 1024


class DiskFull(CodegenieError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"The disk that holds {folder} is full: no space left on device.",
            "Free some space, for example with `codegenie cache clear`, "
            "or set CODEGENIE_CACHE_DIR to a folder on another disk.",
        )


def room(folder: Path) -> float:
    """About how many bytes can still be written there. A disk can also run out of inodes."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return float("inf")
    blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
    # A file system that has no such limit reports a total of 0.
    return min(
        blocks * disk.f_frsize if disk.f_blocks else float("inf"),
        disk.f_favail * _BYTES_PER_FILE if disk.f_files else float("inf"),
    )


def is_full(folder: Path) -> bool:
    return room(folder) < _FULL_BELOW
