"""A worker process: it reads a task a line from one named pipe, and answers on another."""

import json
import os
import sys
from dataclasses import replace

import msgspec

from codegenie.advisories.store import AdvisoryStores
from codegenie.fleet.plan import Task
from codegenie.fleet.work import perform
from codegenie.report.documents import to_json

_JUST_REFRESHED_HOURS = 0.25


def _opener(path: str, flags: int) -> int:
    """Opening must not wait for a parent that has gone."""
    descriptor = os.open(path, flags & ~os.O_CREAT | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def serve(tasks_path: str, answers_path: str) -> None:
    run, stores = "", AdvisoryStores(None, 0)  # the data of the latest scan, opened once
    with (
        open(tasks_path, opener=_opener) as tasks,
        open(answers_path, "w", opener=_opener) as answers,
    ):
        print(os.getpid(), file=answers, flush=True)
        for line in tasks:
            task, login = msgspec.convert(json.loads(line), tuple[Task, str])
            if task.plan.action == "scan" and task.run != run:
                stores.close()
                hours = max(task.plan.refresh_hours, _JUST_REFRESHED_HOURS)
                run, stores = task.run, replace(task.plan, refresh_hours=hours).advisory_stores()
            print(to_json(perform(task, login, stores)), file=answers, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
