"""How many programs this process may keep busy at once."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.exec.process import employers_of
from codegenie.text import one_line

CORES_VARIABLE = "CODEGENIE_CORES"
_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_takers: set[threading.Thread] = set()


@contextmanager
def taking_a_core() -> Iterator[None]:
    """For a thread that keeps one busy in the background."""
    _takers.add(threading.current_thread())
    try:
        yield
    finally:
        _takers.discard(threading.current_thread())


def background_work() -> list[threading.Thread]:
    """The threads that take a core for the caller, or for one that it works for."""
    own = threading.current_thread()
    ours = {own, *employers_of(own)}
    return [one for one in _takers.copy() - ours if ours.intersection(employers_of(one)[:1])]


def spare_cores() -> int:
    """Besides the caller's own."""
    return max(cores() - len(_takers) - 1, 0)


def cores() -> int:
    """What the variable says; else those that we may run on, within a container's quota."""
    if chosen := os.environ.get(CORES_VARIABLE):
        if not (chosen.isdecimal() and len(chosen) < 6 and int(chosen)):
            raise CodegenieError(
                f"{CORES_VARIABLE} is {one_line(chosen, 40)!r}, not a number of cores.",
                "Set it to 1 or more, or unset it.",
            )
        return int(chosen)
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # without a quota, the file says "max"
        quota, period = map(int, _QUOTA.read_text().split())
        usable = min(usable, max(1, quota // period))
    return usable
