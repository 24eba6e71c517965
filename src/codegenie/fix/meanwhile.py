"""Work for a spare core, while the gate runs. It may fail, or never be done."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from codegenie.exec.cores import spare_cores, taking_a_core
from codegenie.exec.process import end_thread, work_for
from codegenie.fix.unproven import is_proof
from codegenie.gate.result import Event
from codegenie.text import Progress
from codegenie.trust import SignalKind

_NAME = "codegenie-meanwhile"


@contextmanager
def meanwhile(
    work: Callable[[], object], on_wait: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """The end of the block waits for `work`."""
    with _working(work) as worker:
        yield
        if worker and worker.is_alive():
            on_wait()
            worker.join()


class WhileGating:
    """Work beside a run's install, which is begun again beside its build.

    The other checks that run code get the machine to themselves, or they might time out.
    """

    def __init__(self) -> None:
        self._work: Callable[[], object] | None = None
        self._worker = ExitStack()

    @contextmanager
    def doing(self, work: Callable[[], object]) -> Iterator[None]:
        self._work = work
        try:
            self._worker.enter_context(_working(work))
            yield
        finally:
            self._work = None
            self._worker.close()

    def hear(self, event: Event) -> None:
        if event.event == "signal_started" and is_proof(SignalKind(event.kind or "")):
            self._worker.close()
            if self._work and event.kind == "build":
                self._worker.enter_context(_working(self._work))


@contextmanager
def _working(work: Callable[[], object]) -> Iterator[threading.Thread | None]:
    if not spare_cores():
        yield None
        return
    employer = threading.current_thread()

    def run() -> None:
        work_for(employer)
        with taking_a_core(), suppress(Exception):  # a real fault is met again later
            work()

    worker = threading.Thread(target=run, name=_NAME, daemon=True)
    worker.start()
    try:
        yield worker
    finally:
        end_thread(worker)


def in_foreground(progress: Progress) -> Progress:
    """One that such work does not reach, so that one step shows at a time."""

    def tell(step: str) -> None:
        if threading.current_thread().name != _NAME:
            progress(step)

    return tell
