"""How much the cache and a fleet's clones hold, and making them hold less."""

import fcntl
import os
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from codegenie.cache import clones, folders
from codegenie.cache.folders import (
    DOWNLOADS,
    ENTRIES,
    PROJECTS,
    SCRATCH,
    cache_dir,
    remove_if_unused,
)
from codegenie.cache.projects import remove_if_spare
from codegenie.cache.seal import SIZE
from codegenie.errors import CodegenieError

_DEFAULT_LIMIT_MB = 5 * 1024
_EVICTABLE = {
    f"{ENTRIES}/*/*": remove_if_unused,
    f"{DOWNLOADS}/*": remove_if_unused,
    f"{PROJECTS}/*/*": remove_if_spare,
}
_TALLY = struct.Struct("dd")
"""The bytes held, and when they were last counted."""
_RECOUNT_S = 3600
_AFTER_EVICTION = 0.9
"""Of the limit, so that a full cache is not counted again for each new entry."""


class _Holding(NamedTuple):
    used: float
    size: int
    folder: Path
    remove: Callable[[Path], bool]


def usage() -> dict[str, int]:
    """Bytes held, by group."""
    root = cache_dir()
    groups = [*root.glob(f"{ENTRIES}/*"), *(p for p in root.glob("*") if p.name != ENTRIES)]
    sizes = {group.name: measure(group) for group in sorted(groups) if group.is_dir()}
    if (work := folders.work_parent()) != root / SCRATCH and (trees := measure(work)):
        sizes[SCRATCH] = sizes.get(SCRATCH, 0) + trees
    return sizes


def clear() -> None:
    """Delete the downloaded advisories, and every entry and scratch folder that is not in use."""
    patterns = _EVICTABLE | dict.fromkeys((f"{SCRATCH}/*", "advisories"), remove_if_unused)
    for pattern, remove in patterns.items():
        for folder in list(cache_dir().glob(pattern)):
            remove(folder)
    for folder in list(folders.work_parent().glob("*")):
        remove_if_unused(folder)


def evict_oldest(added: int = 0) -> None:
    """Call it with the bytes that were added. Until those pass the limit, it reads one file."""
    limit = limit_bytes()
    with suppress(OSError, struct.error), _tally() as tally:
        total, counted = _TALLY.unpack(os.pread(tally, _TALLY.size, 0))
        if total + added <= limit and 0 <= time.time() - counted < _RECOUNT_S:
            os.pwrite(tally, _TALLY.pack(total + added, counted), 0)
            return
    total = _count_and_evict(limit)
    with suppress(OSError), _tally() as tally:
        os.pwrite(tally, _TALLY.pack(total, time.time()), 0)


@contextmanager
def _tally() -> Iterator[int]:
    descriptor = os.open(cache_dir() / ".tally", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def _count_and_evict(limit: int) -> int:
    """Returns the bytes that still count."""
    clones.remove_leftovers()
    holdings, staying = list(_entries(limit)), 0
    for clone in clones.clones():
        if clone.must_stay:
            staying += clone.size
        else:
            holdings += [_Holding(clone.used, clone.size, clone.folder, clones.remove_if_untouched)]
    # Branches that wait for a push must not leave a run without room for its installs.
    total = min(staying, limit // 2) + sum(holding.size for holding in holdings)
    goal = limit * _AFTER_EVICTION if total > limit else limit
    for holding in sorted(holdings, key=lambda holding: holding.used):
        if total > goal and holding.remove(holding.folder):
            total -= holding.size
    return total


def _entries(limit: int) -> Iterator[_Holding]:
    for pattern, remove in _EVICTABLE.items():
        for entry in cache_dir().glob(pattern):
            with suppress(OSError):
                size = recorded_size(entry)
                # Every download uses the store, so it would grow until it had pushed out all else.
                outgrown = pattern.startswith(DOWNLOADS) and size > limit // 2
                yield _Holding(0 if outgrown else entry.stat().st_mtime, size, entry, remove)


def limit_bytes() -> int:
    megabytes = os.environ.get("CODEGENIE_CACHE_LIMIT_MB", str(_DEFAULT_LIMIT_MB))
    if not megabytes.isdecimal():
        raise CodegenieError(f"CODEGENIE_CACHE_LIMIT_MB is {megabytes!r}, not a whole number.")
    return int(megabytes) * 1024 * 1024


def recorded_size(entry: Path) -> int:
    try:
        return int((entry / SIZE).read_text())
    except (OSError, ValueError):
        return measure(entry)


def measure(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
