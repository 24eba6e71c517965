"""A job that goes on running beside others, such as a database."""

import re
import threading
from dataclasses import replace
from typing import Self

from codegenie.errors import CodegenieError
from codegenie.exec.jail import SubprocessJail
from codegenie.exec.job import Job
from codegenie.exec.process import end_thread

_KEPT_BYTES = 1 << 16


class Server:
    """Runs for the time of a `with` block. Like any job, it ends if codegenie is killed."""

    def __init__(self, jail: SubprocessJail, job: Job, ready: re.Pattern[bytes]) -> None:
        """It is ready once it has printed something that matches `ready`."""
        self._ready = ready
        self._printed = b""
        self._ended = False
        self._settled = threading.Event()
        job = replace(job, listener=self._hear)
        self._thread = threading.Thread(target=self._run, args=(jail, job), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        end_thread(self._thread)

    def wait_until_ready(self, timeout_s: float) -> bool:
        """False if it has ended, or the time has run out."""
        return self._settled.wait(timeout_s) and self.is_running

    @property
    def is_running(self) -> bool:
        return not self._ended

    @property
    def output(self) -> str:
        """The last of what it has printed."""
        return self._printed.decode(errors="replace")

    def _run(self, jail: SubprocessJail, job: Job) -> None:
        try:
            jail.run(job)
        except CodegenieError as error:
            self._printed += f"\n{error.problem}".encode()
        finally:
            self._ended = True
            self._settled.set()

    def _hear(self, chunk: bytes) -> None:
        self._printed = self._printed[-_KEPT_BYTES:] + chunk
        if not self._settled.is_set() and self._ready.search(self._printed):
            self._settled.set()
