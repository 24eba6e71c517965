"""`.codegenie/` in the user's project: the only place there that codegenie writes to."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from codegenie.cache import cache_key
from codegenie.cache.eviction import evict_oldest, measure
from codegenie.cache.projects import project_folder
from codegenie.files import remove, write_atomically

STATE_FOLDER = ".codegenie"
KEPT_LOGS = 50
KEPT_LOG_BYTES = 20 * 1024 * 1024


def state_folder(project: Path, name: str) -> Path:
    """`.codegenie/<name>`, or a folder in the cache where that can't be used safely."""
    state = project / STATE_FOLDER
    # A checked-out patch may have put a link there, to have us write elsewhere.
    if not state.is_symlink() and not (state / name).is_symlink():
        with suppress(OSError):
            (state / name).mkdir(parents=True, exist_ok=True)
            if not os.path.lexists(state / ".gitignore"):
                write_atomically(state / ".gitignore", b"*\n")
            if os.access(state / name, os.W_OK):
                return state / name
    folder = project_folder(cache_key(str(project)), name)
    evict_oldest()
    return folder


def new_log_folder(project: Path) -> Path:
    """The oldest make way for it."""
    logs = state_folder(project, "logs")
    size = 0
    for count, old in enumerate(sorted(logs.glob("????????-??????-*"), reverse=True), 1):
        size += measure(old)
        if count >= KEPT_LOGS or size > KEPT_LOG_BYTES:
            remove(old)
    return Path(tempfile.mkdtemp(dir=logs, prefix=time.strftime("%Y%m%d-%H%M%S-")))
