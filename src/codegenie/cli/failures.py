"""What to tell a person of an exception that ended a command."""

import errno
import os

from codegenie.cache import cache_dir
from codegenie.errors import CodegenieError

_STORAGE = {
    errno.ENOSPC: ("The disk is full", "Free some space there"),
    errno.EDQUOT: ("Your disk quota is used up", "Free some space there"),
    errno.EROFS: ("The file system is read-only", "Make it writable"),
}


def explain(error: Exception) -> str:
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return (
            "codegenie ran out of memory.\n"
            "Close other programs, or raise the limit of the container or of `ulimit -v`."
        )
    if isinstance(error, OSError) and number in _STORAGE:
        cause, remedy = _STORAGE[number]
        return (
            f"{cause}, so codegenie can't write to {_folder(error)}.\n"
            f"{remedy}. `codegenie cache clear` empties the cache; CODEGENIE_CACHE_DIR moves it."
        )
    if isinstance(error, CodegenieError | OSError):
        return str(error)
    return (
        f"codegenie has a bug: {type(error).__name__}: {error}\n"
        "Please report it, with the output of a run with CODEGENIE_DEBUG=1."
    )


def _folder(error: OSError) -> str:
    path = error.filename2 or error.filename
    if isinstance(path, str | bytes | os.PathLike):
        return os.path.dirname(os.path.abspath(os.fsdecode(path)))
    # The error of a write to an open file names no path.
    return f"{cache_dir()}, its temporary folder or the project's .codegenie"
