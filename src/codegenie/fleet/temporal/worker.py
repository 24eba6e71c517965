"""`fleet worker`: taking repositories from a task queue."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import timedelta
from queue import LifoQueue

import msgspec
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from codegenie.errors import CodegenieError
from codegenie.fleet.listing import Target
from codegenie.fleet.plan import TRANSIENT, Outcome, Plan, Task, ecosystems
from codegenie.fleet.process import WorkerProcess
from codegenie.fleet.temporal.connection import connect
from codegenie.fleet.temporal.payloads import Item, pack_outcome
from codegenie.fleet.temporal.workflows import ACTIVITY, ATTEMPTS, Batch, Fleet
from codegenie.gate.events import Progress
from codegenie.text import one_line

_BEAT_S = 1


def serve(
    *,
    address: str,
    task_queue: str,
    jobs: int,
    advisories: str | None,
    jail: str | None,
    say: Progress,
) -> None:
    """Work until SIGINT or SIGTERM. The jail is this machine's choice, never a run's."""
    idle: LifoQueue[WorkerProcess] = LifoQueue()

    def perform(task: Task, cancel: threading.Event) -> Outcome:
        process = idle.get()
        try:
            return process.perform(task, cancel)
        finally:
            idle.put(process)

    @activity.defn(name=ACTIVITY)
    async def repository(item: Item) -> bytes:
        plan = msgspec.convert(item.plan, Plan)
        plan = replace(plan, advisories=advisories or plan.advisories, jail=jail)
        task, cancel = Task(item.run, plan, Target(*item.target)), threading.Event()
        attempt = activity.info().attempt
        say(f"{plan.action} {task.target.name}" + (f", attempt {attempt}" if attempt > 1 else ""))
        running = asyncio.get_running_loop().run_in_executor(threads, perform, task, cancel)
        try:
            while not (await asyncio.wait([running], timeout=_BEAT_S))[0]:
                activity.heartbeat()
        finally:  # the server has given it to another worker, or this one is stopping
            cancel.set()
            running.cancel()
        outcome = running.result()
        if outcome.get(TRANSIENT) and attempt < ATTEMPTS:
            quiet = ApplicationErrorCategory.BENIGN  # which logs no traceback
            raise ApplicationError(one_line(outcome["error"]["problem"]), category=quiet)
        return pack_outcome(outcome)

    async def work() -> None:
        stop = asyncio.Event()
        worker = Worker(
            await connect(address),
            task_queue=task_queue,
            workflows=[Fleet, Batch],
            activities=[repository],
            max_concurrent_activities=jobs,
            max_cached_workflows=50,
            max_heartbeat_throttle_interval=timedelta(seconds=2),
        )
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with worker:
            say(f"Working on the task queue {task_queue}, {jobs} at a time")
            await stop.wait()

    with ExitStack() as stack:
        own = Plan(action="scan", timeout_s=0, advisories=advisories)
        for ecosystem in ecosystems() if advisories else ():
            stack.enter_context(own.advisory_store(ecosystem, say))
        for _ in range(jobs):
            idle.put(stack.enter_context(closing(WorkerProcess())))
        threads = stack.enter_context(ThreadPoolExecutor(jobs))
        try:
            asyncio.run(work())
        except RuntimeError as error:  # such as an unknown namespace
            raise CodegenieError(f"The worker can't go on: {one_line(str(error), 150)}") from None
