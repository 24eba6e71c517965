"""The user's cache folder: finished entries that never change, and scratch folders for runs."""

import fcntl
import hashlib
import json
import os
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import platformdirs

from codegenie.errors import CodegenieError
from codegenie.files import private_folder, remove, write_atomically

DEFAULT_LIMIT_MB = 5 * 1024
_ENTRIES = "entries"
_DOWNLOADS = "downloads"
_SCRATCH = "scratch"
_SIZE = ".size"
_EVICTABLE = (f"{_ENTRIES}/*/*", f"{_DOWNLOADS}/*")


def cache_dir() -> Path:
    chosen = os.environ.get("CODEGENIE_CACHE_DIR")
    return (Path(chosen) if chosen else platformdirs.user_cache_path("codegenie")).resolve()


def cache_key(*parts: object) -> str:
    """A name for all that affects an entry. `parts` are JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def scratch_folder() -> AbstractContextManager[Path]:
    """A private folder, deleted afterwards. Those of killed runs are deleted on the way in."""
    return _temporary(_make(cache_dir() / _SCRATCH))


def work_folder() -> AbstractContextManager[Path]:
    """A scratch folder that projects can be built in.

    Its path has no hidden folder, such as `.cache`, under which test runners find no tests.
    """
    return _temporary(_make(_work_parent()))


def _work_parent() -> Path:
    if any(part.startswith(".") for part in cache_dir().parts):
        # /var/tmp is on disk, and so most often on the cache's file system.
        for shared in ("/var/tmp", tempfile.gettempdir()):
            parent = Path(shared).resolve() / f"codegenie-{os.getuid()}"
            with suppress(OSError):
                parent.mkdir(mode=0o700, exist_ok=True)
                status = parent.lstat()
                if (status.st_uid, status.st_mode) == (os.getuid(), stat.S_IFDIR | 0o700):
                    return parent
    return cache_dir() / _SCRATCH


@contextmanager
def _temporary(parent: Path) -> Iterator[Path]:
    for old in parent.iterdir():
        _remove_if_unused(old)
    with _held(lambda: Path(tempfile.mkdtemp(dir=parent, prefix=""))) as folder:
        try:
            yield folder
        finally:
            remove(folder)


@contextmanager
def cached_folder(group: str, key: str, fill: Callable[[Path], None]) -> Iterator[Path]:
    """The entry for `key`, which nothing evicts while it is in use. Treat it as read-only.

    If it is missing, `fill` writes it into an empty folder, which then appears in one step.
    """
    entry = cache_dir() / _ENTRIES / group / key
    added = False

    def find_or_add() -> Path:
        nonlocal added
        if not entry.is_dir():
            _add(entry, fill)
            added = True
        return entry

    with _held(find_or_add):
        os.utime(entry)
        if added:
            _evict_oldest()
        yield entry


def load_bytes(group: str, key: str) -> bytes:
    """What `store_bytes` last stored under `key`, or nothing."""
    entry = cache_dir() / _ENTRIES / group / key
    try:
        os.utime(entry)
        return (entry / "data").read_bytes()
    except OSError:
        return b""


def store_bytes(group: str, key: str, data: bytes) -> None:
    with cached_folder(group, key, lambda _: None) as entry:
        write_atomically(entry / "data", data)
        write_atomically(entry / _SIZE, str(len(data)).encode())


@contextmanager
def download_store(name: str) -> Iterator[Path]:
    """Where a package manager keeps what it has fetched. It grows, and is evicted as a whole."""
    with _held(lambda: _make(cache_dir() / _DOWNLOADS / name)) as store:
        try:
            yield store
        finally:
            write_atomically(store / _SIZE, str(_measure(store)).encode())
    _evict_oldest()


def usage() -> dict[str, int]:
    """Bytes held, by group."""
    root = cache_dir()
    groups = [*root.glob(f"{_ENTRIES}/*"), *(p for p in root.glob("*") if p.name != _ENTRIES)]
    sizes = {group.name: _measure(group) for group in sorted(groups) if group.is_dir()}
    if (work := _work_parent()) != root / _SCRATCH and (trees := _measure(work)):
        sizes[_SCRATCH] = sizes.get(_SCRATCH, 0) + trees
    return sizes


def clear() -> None:
    """Delete the downloaded advisories, and every entry and scratch folder that is not in use."""
    patterns = (*_EVICTABLE, f"{_SCRATCH}/*", "advisories")
    folders = [folder for pattern in patterns for folder in cache_dir().glob(pattern)]
    for folder in (*folders, *_work_parent().glob("*")):
        _remove_if_unused(folder)


def _make(folder: Path) -> Path:
    return private_folder(folder, "CODEGENIE_CACHE_DIR")


@contextmanager
def _held(obtain: Callable[[], Path]) -> Iterator[Path]:
    """Hold a shared lock on the folder that `obtain` gives. The kernel frees it if we die."""
    while True:
        folder = obtain()
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except FileNotFoundError:
            continue
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            # Another run may have taken the folder away just before the lock was ours.
            if folder.exists() and os.path.samestat(os.fstat(descriptor), folder.stat()):
                yield folder
                return
        finally:
            os.close(descriptor)


def _add(entry: Path, fill: Callable[[Path], None]) -> None:
    _make(entry.parent)
    with scratch_folder() as scratch:
        draft = scratch / "entry"
        draft.mkdir()
        fill(draft)
        (draft / _SIZE).write_text(str(_measure(draft)))
        try:
            draft.rename(entry)
        except OSError:
            if not entry.is_dir():  # otherwise a concurrent run added the same entry first
                raise


def _remove_if_unused(folder: Path) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Renamed first, so that a kill never leaves half an entry under its key.
        in_cache = folder.is_relative_to(cache_dir())
        beside = _make(cache_dir() / _SCRATCH) if in_cache else folder.parent
        doomed = beside / f"deleting-{os.getpid()}-{time.time_ns()}"
        folder.rename(doomed)
        remove(doomed)
    except OSError:
        return False
    finally:
        os.close(descriptor)
    return True


def _evict_oldest() -> None:
    entries = []
    for entry in (entry for pattern in _EVICTABLE for entry in cache_dir().glob(pattern)):
        with suppress(OSError, ValueError):
            entries.append((entry.stat().st_mtime, int((entry / _SIZE).read_text()), entry))
    excess = sum(size for _, size, _ in entries) - _limit_bytes()
    for _, size, entry in sorted(entries):
        if excess > 0 and _remove_if_unused(entry):
            excess -= size


def _limit_bytes() -> int:
    megabytes = os.environ.get("CODEGENIE_CACHE_LIMIT_MB", str(DEFAULT_LIMIT_MB))
    if not megabytes.isdecimal():
        raise CodegenieError(f"CODEGENIE_CACHE_LIMIT_MB is {megabytes!r}, not a whole number.")
    return int(megabytes) * 1024 * 1024


def _measure(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
