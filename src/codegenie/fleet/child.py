"""A worker process: it reads a task a line from one named pipe, and answers on another."""

import json
import os
import sys

import msgspec

from codegenie.fleet.plan import Task
from codegenie.fleet.work import RunData, perform
from codegenie.report.documents import to_json


def _opener(path: str, flags: int) -> int:
    """Opening must not wait for a parent that has gone."""
    descriptor = os.open(path, flags & ~os.O_CREAT | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def serve(tasks_path: str, answers_path: str) -> None:
    run, data = "", None
    with (
        open(tasks_path, opener=_opener) as tasks,
        open(answers_path, "w", opener=_opener) as answers,
    ):
        print(os.getpid(), file=answers, flush=True)
        for line in tasks:
            task, login = msgspec.convert(json.loads(line), tuple[Task, str])
            # A fix opens the data again, and so may find it newer than the run's first did.
            if data is None or task.run != run or task.plan.action == "fix":
                if data:
                    data.close()
                run, data = task.run, RunData(task.plan)
            print(to_json(perform(task, login, data)), file=answers, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
