"""Work that is done on a spare core before it is asked for, and that may always be dropped.

It has a context of its own, so it shares no folder, log or value with the rest of the run.
"""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Generic, TypeVar

from codegenie.ext import RunContext, append_to_log, end_thread, ignore, work_for
from codegenie_node.runtime.hosts import take_over_refusals

T_co = TypeVar("T_co", covariant=True)


class Crowded(Exception):
    """A job ran out of time or memory beside work done ahead. That has ended, so try again."""


class Ahead(Generic[T_co]):
    def __init__(self, context: RunContext, work: Callable[[RunContext], T_co]) -> None:
        """Starts `work`, which ends with the run at the latest."""
        scratch = context.scratch / "2"  # short, since the path of a socket has a limit
        (scratch / "logs").mkdir(parents=True)
        self._context, self._employer = context, threading.current_thread()
        self._own = replace(
            context, scratch=scratch, logs=scratch / "logs", progress=ignore, cleanup=ExitStack()
        )
        self._result: T_co | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        context.cleanup.push(self._own.cleanup)
        context.cleanup.callback(self.stop)
        context.shared(_started).append(self)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        end_thread(self._thread)

    def wait(self) -> T_co | None:
        """None if it was stopped, or has raised."""
        self._thread.join()
        return self._result

    def take_over(self, side: str, step: str, stack: ExitStack) -> None:
        """Count one of its steps as the run's own. What it holds open closes with `stack`."""
        log = self._own.logs / f"{side}-{step}.log"
        append_to_log(self._context.logs / log.name, log.read_bytes())
        take_over_refusals(self._context, self._own, step)
        stack.push(self._own.cleanup.pop_all())

    def _run(self, work: Callable[[RunContext], T_co]) -> None:
        work_for(self._employer)
        with suppress(Exception):  # if it is a real fault, the run meets it when it does the work
            self._result = work(self._own)


def running_ahead(context: RunContext) -> list[Ahead[object]]:
    return [ahead for ahead in context.shared(_started) if ahead.is_running]


def _started(_: RunContext) -> list[Ahead[object]]:
    return []
