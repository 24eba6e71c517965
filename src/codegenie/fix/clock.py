"""`--time-limit`: how long is left, and ending the step that is running when nothing is."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from codegenie.errors import CodegenieError
from codegenie.exec.process import stop_children_of

_AGAIN_S = 0.2


class OutOfTime(Exception):
    pass


class Clock:
    def __init__(self, limit_s: float | None = None) -> None:
        if limit_s is not None and not limit_s > 0:
            raise CodegenieError("The time limit must be more than 0 seconds.")
        self._end = time.monotonic() + (limit_s or math.inf)

    @property
    def left_s(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.left_s <= 0:
            raise OutOfTime

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Raises OutOfTime if the limit passes, whatever the block made of its stopped programs."""
        self.check()
        if self.left_s > threading.TIMEOUT_MAX:
            yield
            return
        worker, done, cut = threading.current_thread(), threading.Event(), threading.Event()

        def watch() -> None:
            while not done.wait(_AGAIN_S if cut.is_set() else self.left_s):
                cut.set()
                stop_children_of(worker)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        except CodegenieError:
            if not cut.is_set():
                raise
        finally:
            done.set()
            watcher.join()
        if cut.is_set():
            raise OutOfTime
