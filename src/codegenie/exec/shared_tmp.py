"""Letting jobs use a /tmp that can't be made private, but not what others keep there."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class SharedTmp:
    def __init__(self, path: str) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._running = 0
        self._others: set[str] = set()
        self._made_by_jobs: set[str] = set()

    @contextmanager
    def in_use(self) -> Iterator[list[str]]:
        """For the time of one job. Gives the paths that are to stay closed to it.

        What earlier jobs left stays open, or a test could run on one side and not on the other.
        """
        with self._lock:
            if not self._running:
                names = set(os.listdir(self.path))
                self._made_by_jobs &= names
                self._others = names - self._made_by_jobs
            self._running += 1
            closed = [os.path.join(self.path, name) for name in sorted(self._others)]
        try:
            yield closed
        finally:
            with self._lock:
                self._running -= 1
                self._made_by_jobs = set(os.listdir(self.path)) - self._others
