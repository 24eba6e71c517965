"""The package managers' stores. They trust what they find there, so it is checked for them."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from codegenie.cache.eviction import evict_oldest, recorded_size
from codegenie.cache.folders import DOWNLOADS, cache_dir, held, make, writing_to
from codegenie.cache.seal import SIZE, USERS, intact_seal, seal
from codegenie.files import remove


@contextmanager
def download_store(name: str) -> Iterator[Path]:
    """Where a package manager keeps what it has fetched. It grows, and is evicted as a whole.

    Of the runs that share it, the first empties it if it is damaged, and the last seals it.
    """
    grown = 0
    with held(lambda: make(cache_dir() / DOWNLOADS / name)) as store, ExitStack() as stack:
        sealed = None
        with writing_to(store):
            users = stack.enter_context((store / USERS).open("a"))
            if _is_alone(users) and not (sealed := intact_seal(store, name)):
                for path in store.iterdir():
                    if path.name != USERS:
                        remove(path)
        fcntl.flock(users, fcntl.LOCK_SH)
        try:
            yield store
        finally:
            fcntl.flock(users, fcntl.LOCK_UN)
            if _is_alone(users):
                with suppress(OSError):  # then the next run empties it
                    before = recorded_size(store) if (store / SIZE).exists() else 0
                    seal(store, name, sealed)
                    grown = recorded_size(store) - before
    evict_oldest(grown)


def _is_alone(users: IO[str]) -> bool:
    """If so, others wait until this lock is changed or closed."""
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
