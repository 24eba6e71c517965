"""Entries that are made once, and checked at each use. A damaged one counts as missing."""

import fcntl
import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from codegenie.cache.eviction import evict_oldest, recorded_size
from codegenie.cache.folders import (
    ENTRIES,
    cache_dir,
    cache_dir_as_given,
    held,
    hold,
    make,
    remove_if_unused,
    scratch_folder,
    writing_to,
)
from codegenie.cache.seal import SIZE, Seal, intact_seal, seal, still_matches
from codegenie.errors import CodegenieError
from codegenie.files import remove, write_atomically

_DATA = "data"
_DIGEST_BYTES = 32
_REMOVAL_TRIES = 50
_in_use: dict[tuple[int, Path], Path] = {}
"""By thread and entry. Both sides of a patch often use one install, and it is checked for both."""


def cache_key(*parts: object) -> str:
    """A name for all that affects an entry. `parts` are JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@contextmanager
def cached_folder(
    group: str, key: str, fill: Callable[[Path], None], *, movable: bool = True
) -> Iterator[Path]:
    """The entry for `key`, which nothing evicts while it is in use. Nothing may write to it.

    If it is missing or damaged, `fill` writes it into an empty folder, which then appears in one
    step. If it gets damaged while in use, leaving the block raises CodegenieError.

    One that is not `movable`, since its files name their own path, is filled where it stays.
    """
    entry = cache_dir() / ENTRIES / group / (key if movable else cache_key(key, str(cache_dir())))
    use = threading.get_ident(), entry
    if use in _in_use:
        yield _in_use[use]
        return
    with ExitStack() as stack:
        if sealed := _hold_if_intact(entry, stack):
            _mark_used(entry)
        else:
            entry, sealed = (_add if movable else _add_in_place)(entry, fill, stack)
            evict_oldest(recorded_size(entry))
        _in_use[use] = entry
        stack.callback(_in_use.pop, use, None)
        yield entry
        if not still_matches(entry, sealed):
            raise CodegenieError(
                f"The cache entry {entry} was changed or deleted while this run used it.",
                "Run this again, which rebuilds it. `codegenie cache clear` is safe during a run.",
            )


def check_anew() -> None:
    """Have this thread's later uses check an entry for themselves, though it is still in use."""
    for use in [use for use in _in_use.copy() if use[0] == threading.get_ident()]:
        del _in_use[use]


def load_bytes(group: str, key: str) -> bytes:
    """What `store_bytes` last stored under `key`, or nothing."""
    entry = f"{cache_dir_as_given()}/{ENTRIES}/{group}/{key}"
    try:
        with open(f"{entry}/{_DATA}", "rb", buffering=0) as file:
            stored = file.read()
    except OSError:
        return b""
    _mark_used(entry)
    digest, data = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return data if digest == _digest(key, data) else b""


def store_bytes(group: str, key: str, data: bytes) -> None:
    with held(lambda: make(cache_dir() / ENTRIES / group / key)) as entry:
        with writing_to(entry.parent):
            write_atomically(entry / _DATA, _digest(key, data) + data)
            write_atomically(entry / SIZE, str(len(data)).encode())
        evict_oldest(len(data))


def _digest(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).digest()


def _mark_used(entry: Path | str) -> None:
    with suppress(OSError):  # an entry that can only be read is as good
        os.utime(entry)


def _hold_if_intact(entry: Path, stack: ExitStack) -> Seal | None:
    with ExitStack() as attempt, suppress(PermissionError):
        if hold(entry, attempt) and (sealed := intact_seal(entry, entry.name)):
            stack.push(attempt.pop_all())
            return sealed
    return None


def _add(entry: Path, fill: Callable[[Path], None], stack: ExitStack) -> tuple[Path, Seal]:
    """The new folder, held. It stays this run's own if another run holds one under its key."""
    make(entry.parent)
    remove_if_unused(entry)
    draft = stack.enter_context(scratch_folder()) / "entry"
    with writing_to(cache_dir()):
        draft.mkdir()
        fill(draft)
        sealed = seal(draft, entry.name)
    hold(draft, stack)
    with writing_to(entry.parent):
        try:
            return draft.rename(entry), sealed
        except OSError:
            if not os.path.lexists(entry):
                raise
    return draft, sealed


def _add_in_place(entry: Path, fill: Callable[[Path], None], stack: ExitStack) -> tuple[Path, Seal]:
    """Other runs wait for it. It is sealed last, so what a kill leaves counts as damaged."""
    parent = os.open(make(entry.parent), os.O_RDONLY)
    try:
        fcntl.flock(parent, fcntl.LOCK_EX)
        if sealed := _hold_if_intact(entry, stack):
            return entry, sealed
        if os.path.lexists(entry) and not _remove_soon(entry):
            raise CodegenieError(
                f"The cache entry {entry} is damaged, and another run still uses it.",
                "Run this again when that one has ended.",
            )
        stack.enter_context(held(lambda: make(entry)))
        with writing_to(entry.parent):
            try:
                fill(entry)
                return entry, seal(entry, entry.name)
            except BaseException:
                remove(entry)
                raise
    finally:
        os.close(parent)


def _remove_soon(entry: Path) -> bool:
    """Another run may hold it just to find that it is damaged."""
    for _ in range(_REMOVAL_TRIES):
        if remove_if_unused(entry) or not os.path.lexists(entry):
            return True
        time.sleep(0.2)
    return False
