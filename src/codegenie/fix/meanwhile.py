"""Work for a spare core, while the gate runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from codegenie.exec.cores import cores
from codegenie.exec.process import stop_children_of, work_for
from codegenie.text import Progress

_NAME = "codegenie-meanwhile"


@contextmanager
def meanwhile(
    work: Callable[[], None], on_wait: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """The end of the block waits for `work`, which may also fail or never be done."""
    if cores() < 2:
        yield
        return
    employer = threading.current_thread()

    def run() -> None:
        work_for(employer)
        with suppress(Exception):  # a real fault is met again when the work is asked for
            work()

    worker = threading.Thread(target=run, name=_NAME, daemon=True)
    worker.start()
    try:
        yield
        if worker.is_alive():
            on_wait()
        worker.join()
    finally:
        while worker.is_alive():  # again and again, since it may be between two processes
            stop_children_of(worker)
            worker.join(0.02)


def in_foreground(progress: Progress) -> Progress:
    """One that such work does not reach, so that one step shows at a time."""

    def tell(step: str) -> None:
        if threading.current_thread().name != _NAME:
            progress(step)

    return tell
