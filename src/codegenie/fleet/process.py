"""A long-lived worker process, which is replaced when it crashes or hangs.

A pool built on `multiprocessing` would start its workers past `codegenie.exec`. Those of pebble
5.2, spawned or from a fork server, imported a selectors.py from the current folder, and went on
past their timeout once the parent was killed.
"""

import json
import math
import os
import selectors
import signal
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict

from codegenie.cache import scratch_folder
from codegenie.errors import CodegenieError
from codegenie.exec import run
from codegenie.exec.cores import CORES_VARIABLE, cores
from codegenie.fleet.plan import FleetOutcome, Task, failure, parse_outcome
from codegenie.text import tail

_START_S = 120
_POLL_S = 0.25


class Cancelled(Exception):
    """The task was given up for a reason that says nothing about its repository."""


class WorkerProcess:
    """For one thread at a time. It starts at the first task."""

    def __init__(self, jobs: int = 1) -> None:
        """`jobs` says how many of them share the machine's cores."""
        self._cores = max(1, cores() // jobs)
        self._child: _Child | None = None

    def perform(self, task: Task, cancel: threading.Event, login: str = "") -> FleetOutcome:
        if self._child and not self._child.thread.is_alive():
            self.close()
        try:
            self._child = self._child or _Child(self._cores)
            request = json.dumps([asdict(task), login]).encode()
            return parse_outcome(json.loads(self._child.ask(request, task.plan.timeout_s, cancel)))
        except TimeoutError:
            self.close()
            problem = f"It was stopped after {task.plan.timeout_s:,} s."
            return failure(problem, "Allow more time with --timeout.")
        except (EOFError, BrokenPipeError):
            assert self._child
            self._child.thread.join()
            ending = self._child.ending
            self.close()
            if ending is None:
                raise Cancelled from None
            return failure(f"Its worker process {ending}", transient=True)
        except Cancelled:
            self.close()
            raise

    def close(self) -> None:
        if self._child:
            self._child.close()
            self._child = None


class _Child:
    """`exec.run` returns only when its program has ended, so the two talk through named pipes."""

    def __init__(self, cores: int) -> None:
        self._env = os.environ | {CORES_VARIABLE: str(cores)}
        self.ending: str | None = None
        """How it ended; None if codegenie itself is being stopped."""
        self._pid = 0
        self._stack = ExitStack()
        folder = self._stack.enter_context(scratch_folder())
        paths = [str(folder / "tasks"), str(folder / "answers")]
        its_tasks, self._tasks = _named_pipe(paths[0])
        self._answers, its_answers = _named_pipe(paths[1])
        self.thread = threading.Thread(
            target=self._run, args=(paths, (its_tasks, its_answers)), daemon=True
        )
        self.thread.start()

    def _run(self, paths: list[str], its_ends: tuple[int, int]) -> None:
        try:
            with suppress(CodegenieError):
                # -P: the current folder may be a repository that nobody trusts.
                done = run(
                    ["python", "-P", "-m", "codegenie.fleet.child", *paths],
                    env=self._env,
                    timeout_s=math.inf,
                )
                self.ending = f"ended with code {done.exit_code}.\n{tail(done.output, 5)}".strip()
        finally:
            self._pid = 0
            for end in its_ends:  # held until now, so that a pipe hangs up just when it has ended
                os.close(end)

    def ask(self, request: bytes, timeout_s: float, cancel: threading.Event) -> bytes:
        self._pid = self._pid or int(self._read_line(_START_S, cancel))
        with open(self._tasks, "wb", closefd=False) as tasks:
            tasks.write(request + b"\n")
        return self._read_line(timeout_s, cancel)

    def _read_line(self, timeout_s: float, cancel: threading.Event) -> bytes:
        line, deadline = bytearray(), time.monotonic() + timeout_s
        with selectors.PollSelector() as io:
            io.register(self._answers, selectors.EVENT_READ)
            while not line.endswith(b"\n"):
                if cancel.is_set():
                    raise Cancelled
                if io.select(_POLL_S):
                    if not (chunk := os.read(self._answers, 1 << 16)):
                        raise EOFError
                    line += chunk
                elif time.monotonic() > deadline:
                    raise TimeoutError
        return bytes(line)

    def close(self) -> None:
        os.close(self._tasks)  # which ends a child that has not yet said who it is
        os.close(self._answers)
        if (pid := self._pid) and self.thread.is_alive():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.thread.join(_START_S)
        self._stack.close()


def _named_pipe(path: str) -> tuple[int, int]:
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK), os.open(path, os.O_WRONLY)
