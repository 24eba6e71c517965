"""`fleet worker`: taking repositories from a task queue."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

import msgspec
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from codegenie.advisories.store import AdvisoryStores
from codegenie.errors import CodegenieError
from codegenie.exec import select_jail
from codegenie.fleet.attempts import deserves_another
from codegenie.fleet.lessons import lessons_of
from codegenie.fleet.listing import ListedRepository
from codegenie.fleet.plan import FleetOutcome, FleetPlan, Task, preload
from codegenie.fleet.process import WorkerProcess
from codegenie.fleet.temporal.connection import connect
from codegenie.fleet.temporal.payloads import Assignment, pack_outcome
from codegenie.fleet.temporal.sharing import ask_for_lessons, share_lessons
from codegenie.fleet.temporal.workflows import ACTIVITY, Batch, Fleet
from codegenie.text import Progress, one_line

_BEAT_S = 1
_QUIET = ApplicationErrorCategory.BENIGN  # which logs no traceback


@dataclass
class _Machine:
    """What this worker brings to each repository."""

    advisories: str | None
    jail: str | None
    say: Progress
    threads: ThreadPoolExecutor
    idle: list[WorkerProcess]
    """One for each thread."""
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    unfit: CodegenieError | None = None

    @activity.defn(name=ACTIVITY)
    async def repository(self, assigned: Assignment) -> bytes:
        plan = msgspec.convert(assigned.plan, FleetPlan)
        plan = replace(plan, advisories=self.advisories or plan.advisories, jail=self.jail)
        if plan.action == "fix":
            self._leave_without_a_jail()
        task = Task(assigned.run, plan, ListedRepository(*assigned.target))
        attempt, cancel = activity.info().attempt, threading.Event()
        again = f", attempt {attempt}" if attempt > 1 else ""
        self.say(f"{plan.action} {task.target.shown(reached=False)}{again}")
        running = asyncio.create_task(self._in_its_run(task, cancel))
        try:
            while not (await asyncio.wait([running], timeout=_BEAT_S))[0]:
                activity.heartbeat()
        finally:  # the server has given it to another worker, or this one is stopping
            cancel.set()
            running.cancel()
        outcome = running.result()
        if outcome.error and deserves_another(outcome, attempt):
            raise ApplicationError(one_line(outcome.error.problem), category=_QUIET)
        return pack_outcome(outcome)

    async def _in_its_run(self, task: Task, cancel: threading.Event) -> FleetOutcome:
        loop = asyncio.get_running_loop()
        if task.plan.action == "fix":
            task = replace(task, apart=await ask_for_lessons(task.run))
        outcome = await loop.run_in_executor(self.threads, self._perform, task, cancel)
        if new := set(lessons_of(outcome)).difference(task.apart):
            await share_lessons(task.run, sorted(new))
        return outcome

    def _leave_without_a_jail(self) -> None:
        """Staying would fail one repository after another, faster than the others fix them."""
        try:
            select_jail(self.jail)
        except CodegenieError as error:
            self.unfit = error
            self.stop.set()
            raise ApplicationError(one_line(error.problem), category=_QUIET) from None

    def _perform(self, task: Task, cancel: threading.Event) -> FleetOutcome:
        process = self.idle.pop()
        try:
            return process.perform(task, cancel)
        finally:
            self.idle.append(process)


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

    async def work(machine: _Machine) -> None:
        worker = Worker(
            await connect(address),
            task_queue=task_queue,
            workflows=[Fleet, Batch],
            activities=[machine.repository],
            max_concurrent_activities=jobs,
            max_cached_workflows=50,
            max_heartbeat_throttle_interval=timedelta(seconds=2),
        )
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, machine.stop.set)
        async with worker:
            say(f"Working on the task queue {task_queue}, {jobs} at a time")
            await machine.stop.wait()

    with ExitStack() as stack:
        if advisories:
            preload(stack.enter_context(AdvisoryStores(Path(advisories), 0, say)))
        processes = [stack.enter_context(closing(WorkerProcess(jobs))) for _ in range(jobs)]
        threads = stack.enter_context(ThreadPoolExecutor(jobs))
        machine = _Machine(advisories, jail, say, threads, processes)
        try:
            asyncio.run(work(machine))
        except RuntimeError as error:  # such as an unknown namespace
            raise CodegenieError(f"The worker can't go on: {one_line(str(error), 150)}") from None
    if machine.unfit:
        raise machine.unfit
