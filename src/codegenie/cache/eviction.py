"""How much the cache holds, and making it hold less."""

import os
from contextlib import suppress
from pathlib import Path

from codegenie.cache import folders
from codegenie.cache.folders import DOWNLOADS, ENTRIES, SCRATCH, cache_dir, remove_if_unused
from codegenie.cache.seal import SIZE
from codegenie.errors import CodegenieError

_DEFAULT_LIMIT_MB = 5 * 1024
_EVICTABLE = (f"{ENTRIES}/*/*", f"{DOWNLOADS}/*")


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
    patterns = (*_EVICTABLE, f"{SCRATCH}/*", "advisories")
    found = [folder for pattern in patterns for folder in cache_dir().glob(pattern)]
    for folder in (*found, *folders.work_parent().glob("*")):
        remove_if_unused(folder)


def evict_oldest() -> None:
    entries = []
    for entry in (entry for pattern in _EVICTABLE for entry in cache_dir().glob(pattern)):
        with suppress(OSError):
            entries.append((entry.stat().st_mtime, _size(entry), entry))
    excess = sum(size for _, size, _ in entries) - _limit_bytes()
    for _, size, entry in sorted(entries):
        if excess > 0 and remove_if_unused(entry):
            excess -= size


def _limit_bytes() -> int:
    megabytes = os.environ.get("CODEGENIE_CACHE_LIMIT_MB", str(_DEFAULT_LIMIT_MB))
    if not megabytes.isdecimal():
        raise CodegenieError(f"CODEGENIE_CACHE_LIMIT_MB is {megabytes!r}, not a whole number.")
    return int(megabytes) * 1024 * 1024


def _size(entry: Path) -> int:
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
