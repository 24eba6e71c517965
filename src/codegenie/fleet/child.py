"""A worker process: it reads a task a line from one named pipe, and answers on another."""

import json
import os
import sys

import msgspec

from codegenie.fleet.plan import Task
from codegenie.fleet.work import Stores, perform
from codegenie.report.documents import to_json


def _opener(path: str, flags: int) -> int:
    """Opening must not wait for a parent that has gone."""
    descriptor = os.open(path, flags & ~os.O_CREAT | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def serve(tasks_path: str, answers_path: str) -> None:
    stores = Stores()
    with (
        open(tasks_path, opener=_opener) as tasks,
        open(answers_path, "w", opener=_opener) as answers,
    ):
        print(os.getpid(), file=answers, flush=True)
        for line in tasks:
            task, login = json.loads(line)
            outcome = perform(msgspec.convert(task, Task), login, stores)
            print(to_json(outcome), file=answers, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
