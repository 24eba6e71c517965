"""An activity's way to the lessons that its run's workflow holds. Doing without is no error."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.client import WorkflowHandle, WorkflowQueryFailedError
from temporalio.service import RPCError

from codegenie.fleet.temporal.workflows import Fleet

_TIMEOUT = timedelta(seconds=15)


async def ask_for_lessons(run_id: str) -> tuple[str, ...]:
    try:
        return tuple(await _workflow(run_id).query(Fleet.lessons, rpc_timeout=_TIMEOUT))
    except (RPCError, WorkflowQueryFailedError):
        return ()


async def share_lessons(run_id: str, lessons: list[str]) -> None:
    with suppress(RPCError):
        await _workflow(run_id).signal(Fleet.learn, lessons, rpc_timeout=_TIMEOUT)


def _workflow(run_id: str) -> WorkflowHandle[Any, Any]:
    batch = activity.info().workflow_id or ""
    return activity.client().get_workflow_handle(batch.rpartition(f"/{run_id}/")[0], run_id=run_id)
