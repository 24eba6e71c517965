"""git's lock files in a kept clone. They name no owner, so one that is git's is never removed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.git.command import Git

_CLAIM = "codegenie-claim"
_OWN_INDEX = "codegenie-index"


@contextmanager
def locked_index(git: Git, own: Path) -> Iterator[Git]:
    """Hold index.lock of the git folder `own`, and give a git that works on a copy of the index.

    The caller must have the clone to itself. The lock is a hard link to a file of codegenie's,
    which proves whose it is after a kill. git's own lock, on the copy, has a name to prove that.
    """
    lock, claim, copy = own / "index.lock", own / _CLAIM, own / _OWN_INDEX
    _release(own)
    for found in (*own.glob("*.lock"), *own.glob("refs/**/*.lock")):
        raise _held(found)
    claim.touch()
    try:
        try:
            os.link(claim, lock)
        except FileExistsError:
            raise _held(lock) from None
        if (own / "index").exists():
            os.link(own / "index", copy)  # git replaces an index, and never writes into it
        yield git.with_env(GIT_INDEX_FILE=str(copy))
        copy.replace(own / "index")
    finally:
        _release(own)


def _release(own: Path) -> None:
    lock, claim = own / "index.lock", own / _CLAIM
    if lock.exists() and claim.exists() and lock.samefile(claim):
        lock.unlink()
    for name in (_CLAIM, _OWN_INDEX, f"{_OWN_INDEX}.lock"):
        (own / name).unlink(missing_ok=True)


def _held(lock: Path) -> CodegenieError:
    return CodegenieError(
        f"Another git may be working in the clone, since {lock} exists.",
        "Let it finish. If no git is running there, delete that file.",
    )
