"""Starting a run on Temporal, or attaching to it, and collecting its outcomes."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowHandle
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode

from codegenie.advisories.local import fingerprint
from codegenie.cache import cache_key
from codegenie.errors import CodegenieError
from codegenie.fleet.attempts import ATTEMPTS
from codegenie.fleet.journal import Journal, open_journal, run_key, was_interrupted
from codegenie.fleet.last_run import LastRun
from codegenie.fleet.listing import Listing
from codegenie.fleet.plan import FleetPlan, failure, parse_outcome
from codegenie.fleet.pulls import opening_pulls
from codegenie.fleet.temporal.connection import connect
from codegenie.fleet.temporal.payloads import Order, batches_of, unpack
from codegenie.fleet.temporal.workflows import OPEN_BATCHES, TASK_TIMEOUT, Fleet
from codegenie.text import Progress, one_line

HEARTBEAT_S = 30
"""A worker that is silent for this long is taken for dead."""
_PAGE = 20  # events, so that a page of the largest outcomes is a few megabytes


@contextmanager
def run_on_temporal(
    plan: FleetPlan,
    listing: Listing,
    last: LastRun,
    *,
    address: str,
    task_queue: str,
    say: Progress,
    count: Progress,
) -> Iterator[Journal]:
    """Gives the finished run. If this process ends early, the run goes on."""
    if listing.logins:
        say("Logins in URLs are not sent to Temporal; each worker uses its own git credentials")
    order = Order(asdict(plan), HEARTBEAT_S, batches_of(listing, last.kept))
    key = run_key(plan, listing, task_queue, *filter(None, [sorted(last.kept)]))
    name, restart = f"codegenie-{plan.action}-{key[:16]}", plan.restart
    policy = WorkflowIDConflictPolicy
    data = "".join(map(_state_of, (plan.advisories, plan.kev, plan.epss, *plan.vex)))

    async def start_or_join(client: Client) -> str | None:
        started = await client.start_workflow(
            Fleet.run,
            order,
            id=name,
            task_queue=task_queue,
            task_timeout=TASK_TIMEOUT,
            id_conflict_policy=policy.TERMINATE_EXISTING if restart else policy.USE_EXISTING,
        )
        return started.result_run_id

    async def attend(stack: ExitStack) -> Journal:
        client = await connect(address)
        try:
            unreported = None if restart else await _unreported_run(client, name, data)
            run = unreported or await start_or_join(client)
        except RPCError as refusal:
            raise CodegenieError(
                f"Temporal at {address} did not start the run: {one_line(str(refusal))}",
                "Check TEMPORAL_NAMESPACE and your credentials.",
            ) from None
        journal = stack.enter_context(open_journal(cache_key(run, data), listing, count))
        journal.keep(last.outcomes())
        journal.show_progress()
        if unreported:
            say(f"Collecting the workflow {name}, which has finished; --restart runs it again")
        else:
            say(f"Following the workflow {name}, which goes on if this command is stopped")
            if not await _has_workers(client, task_queue):
                say(f"Waiting for `codegenie fleet worker` on the task queue {task_queue}")
        ending = await _follow_run(client, client.get_workflow_handle(name, run_id=run), journal)
        for position in journal.missing():
            lost = failure(f"Temporal has no result for it: {ending}", "Run this again.")
            journal.add(position, lost)
        return journal

    with ExitStack() as stack:
        try:
            journal = asyncio.run(attend(stack))
        except* (RPCError, OSError) as errors:
            raise CodegenieError(
                f"Lost track of the run at {address}: {one_line(str(errors.exceptions[0]))}",
                "Run this again to attach to the run.",
            ) from None
        with opening_pulls(journal, plan.max_prs, say):
            last.replace_with(journal)
        yield journal


def _state_of(path: str | None) -> str:
    try:
        return fingerprint(Path(path)) if path else ""
    except OSError:  # they may be on the workers' disks alone
        return ""


async def _unreported_run(client: Client, name: str, data: str) -> str | None:
    """The id of a run that completed after this command, on this machine, stopped following it."""
    try:
        last = await client.get_workflow_handle(name).describe()
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None
    completed = last.status == WorkflowExecutionStatus.COMPLETED
    return last.run_id if completed and was_interrupted(cache_key(last.run_id, data)) else None


async def _has_workers(client: Client, task_queue: str) -> bool:
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=task_queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    return bool((await client.workflow_service.describe_task_queue(request)).pollers)


async def _events(run: WorkflowHandle[Any, Any], rereads: int = 5) -> AsyncIterator[HistoryEvent]:
    """A busy server may refuse its own page token. The events then come again from the start."""
    try:
        async for event in run.fetch_history_events(page_size=_PAGE, wait_new_event=True):
            yield event
    except RPCError as error:
        if error.status != RPCStatusCode.INVALID_ARGUMENT or not rereads:
            raise
        async for event in _events(run, rereads - 1):
            yield event


async def _follow_run(client: Client, run: WorkflowHandle[Any, Any], journal: Journal) -> str:
    """Returns why outcomes may be missing."""
    room = asyncio.Semaphore(OPEN_BATCHES)
    ending = "the run was cancelled or terminated."

    async def follow(name: str) -> None:
        async with room:
            try:
                await _follow_batch(client, client.get_workflow_handle(name), journal)
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise

    async with asyncio.TaskGroup() as followers:
        async for event in _events(run):
            if event.HasField("child_workflow_execution_started_event_attributes"):
                child = event.child_workflow_execution_started_event_attributes
                followers.create_task(follow(child.workflow_execution.workflow_id))
            elif event.HasField("workflow_execution_failed_event_attributes"):
                ending = event.workflow_execution_failed_event_attributes.failure.message
            elif event.HasField("workflow_execution_completed_event_attributes"):
                ending = "its batch was terminated, or is older than the namespace's retention."
    return ending


async def _follow_batch(client: Client, batch: WorkflowHandle[Any, Any], journal: Journal) -> None:
    positions = {}
    async for event in _events(batch):
        kind = event.WhichOneof("attributes") or ""
        if not kind.startswith("activity_task_"):
            continue
        facts = getattr(event, kind)
        if kind == "activity_task_scheduled_event_attributes":
            positions[event.event_id] = int(facts.activity_id)
        elif kind == "activity_task_completed_event_attributes":
            (data,) = await client.data_converter.decode(facts.result.payloads)
            journal.add(positions[facts.scheduled_event_id], parse_outcome(unpack(data)))
        elif kind.removeprefix("activity_task_").startswith(("failed", "timed_out")):
            problem = f"No worker finished it in {ATTEMPTS} attempts: {facts.failure.message}"
            lost = failure(problem, "See the workers' logs, and run this again.")
            journal.add(positions[facts.scheduled_event_id], lost)
