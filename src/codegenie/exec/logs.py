"""Log files of a bounded size. One that outgrows it loses its middle."""

import threading
from pathlib import Path

MAX_LOG_BYTES = 1024 * 1024
_GAP = b"\n[codegenie: this log was too long, so its middle is left out]\n"
_START = MAX_LOG_BYTES // 4
_lock = threading.Lock()  # several commands can share a log


def append_to_log(path: Path, data: bytes, *, slack: int = 0) -> None:
    """With `slack`, it may be that many bytes too long, which saves cutting it at every line."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _lock, path.open("a+b") as log:
        log.write(data)
        if (size := log.tell()) > MAX_LOG_BYTES + slack:
            log.seek(size - (MAX_LOG_BYTES - _START - len(_GAP)))
            end = log.read()
            log.truncate(_START)
            log.write(_GAP + end)
