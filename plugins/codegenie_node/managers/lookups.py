"""npm's own client, asked again and again. Starting it costs more than most requests do."""

import json
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path

from codegenie import CodegenieError, Completed
from codegenie.ext import end_thread, remove, tail, work_for
from codegenie_node.managers.toolchain import StepFailed, Tools, npm_flags

_SCRIPT = Path(__file__).with_name("packuments.cjs")
_ENDED = b"!"
_TAKES_REQUESTS_S = 300
"""A third of its time limit, so that the last request has time to end."""


@contextmanager
def client_folder(tools: Tools) -> Iterator[tuple[list[str], Path]]:
    """The client's command, and the folder to run it in."""
    folder = Path(tempfile.mkdtemp(dir=tools.scratch, prefix="packuments-"))
    (folder / "package.json").write_text("{}")  # or npm would look for a project above it
    shutil.copy(_SCRIPT, folder)
    yield ["node", *npm_flags(), _SCRIPT.name, str(tools.node.npm_folder)], folder
    remove(folder)


def write_request(folder: Path, items: Sequence[object]) -> None:
    (folder / "names.json").write_text(json.dumps(items))


class Client:
    def __init__(self, tools: Tools, stack: ExitStack) -> None:
        """It runs until `stack` closes, a request fails, or its time is up."""
        argv, self._folder = stack.enter_context(client_folder(tools))
        self._asked, self._answered = (self._pipe(name, stack) for name in ("asked", "answered"))
        self._end: Future[Completed] = Future()
        self._started = time.monotonic()
        employer = threading.current_thread()

        def run() -> None:
            work_for(employer)
            try:
                self._end.set_result(tools.online(argv, self._folder))
            except Exception as error:
                self._end.set_exception(error)
            os.write(self._answered, _ENDED)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        stack.callback(end_thread, thread)

    @property
    def has_ended(self) -> bool:
        return self._end.done()

    @property
    def is_spent(self) -> bool:
        return self.has_ended or time.monotonic() - self._started > _TAKES_REQUESTS_S

    def ask(self, items: Sequence[object], what: str) -> Path:
        """The folder whose nth JSON file answers the nth item. Raises CodegenieError."""
        write_request(self._folder, items)
        os.write(self._asked, b".")
        if os.read(self._answered, 1) != _ENDED:
            return self._folder
        try:
            done = self._end.result()
        except StepFailed as failure:
            message = f"Can't look up {what}: {failure.summary}."
            raise CodegenieError(message, failure.output) from None
        raise CodegenieError(
            f"The registry did not say which versions exist.\n{tail(done.output, 3)}",
            "Check the network, and your npm settings for the registry and its credentials.",
        )

    def _pipe(self, name: str, stack: ExitStack) -> int:
        os.mkfifo(self._folder / name)
        descriptor = os.open(self._folder / name, os.O_RDWR)  # so that no end waits for the other
        stack.callback(os.close, descriptor)
        return descriptor
