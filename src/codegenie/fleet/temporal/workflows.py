"""A run is a workflow, with a child for each batch and an activity for each repository.

No workflow gathers outcomes. The client reads each from its batch's history.
"""

import asyncio
from dataclasses import replace
from datetime import timedelta

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

from codegenie.fleet.attempts import ATTEMPTS, BACKOFF, FIRST_PAUSE_S
from codegenie.fleet.lessons import with_lessons
from codegenie.fleet.plan import SCHEMA_VERSION
from codegenie.fleet.temporal.payloads import Assignment, Order, rows_of

ACTIVITY = "codegenie-repository"
OPEN_BATCHES = 10
_START_AND_REPORT_S = 300
# On a busy machine, starting a batch can take longer than the default of 10 s.
TASK_TIMEOUT = timedelta(seconds=30)
_RETRIES = RetryPolicy(timedelta(seconds=FIRST_PAUSE_S), BACKOFF, maximum_attempts=ATTEMPTS)


@workflow.defn(name="codegenie-batch", sandboxed=False)
class Batch:
    @workflow.run
    async def run(self, order: Order) -> None:
        async def perform(position: int, target: list[str]) -> None:
            limit_s = order.plan["timeout_s"] + _START_AND_REPORT_S
            try:
                await workflow.execute_activity(
                    ACTIVITY,
                    Assignment(order.run, order.plan, target),
                    activity_id=str(position),
                    start_to_close_timeout=timedelta(seconds=limit_s),
                    heartbeat_timeout=timedelta(seconds=order.heartbeat_s),
                    retry_policy=_RETRIES,
                )
            except exceptions.ActivityError as error:
                if exceptions.is_cancelled_exception(error):
                    raise

        await asyncio.gather(*(perform(*row) for row in rows_of(order.batches[0])))


@workflow.defn(name="codegenie-fleet", sandboxed=False)
class Fleet:
    def __init__(self) -> None:
        self._lessons: tuple[str, ...] = ()

    @workflow.query
    def lessons(self) -> list[str]:
        return list(self._lessons)

    @workflow.signal
    def learn(self, lessons: list[str]) -> None:
        self._lessons = with_lessons(self._lessons, lessons)

    @workflow.run
    async def run(self, order: Order) -> None:
        if order.schema_version != SCHEMA_VERSION:
            raise exceptions.ApplicationError("The workers have another version of codegenie.")
        info, waiting = workflow.info(), iter(enumerate(order.batches))

        async def lane() -> None:
            for number, batch in waiting:
                try:
                    await workflow.execute_child_workflow(
                        Batch.run,
                        replace(order, batches=[batch], run=info.run_id),
                        id=f"{info.workflow_id}/{info.run_id}/{number}",
                        task_timeout=TASK_TIMEOUT,
                    )
                except exceptions.ChildWorkflowError as error:
                    if exceptions.is_cancelled_exception(error):
                        raise

        await asyncio.gather(*(lane() for _ in range(OPEN_BATCHES)))
