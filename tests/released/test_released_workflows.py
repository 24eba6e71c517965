"""A run that the release started on Temporal goes on under today's command and workers."""

import asyncio
import json

import msgspec
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from codegenie.fleet.journal import run_key
from codegenie.fleet.listing import ListedRepository, Listing
from codegenie.fleet.plan import FleetPlan, parse_outcome
from codegenie.fleet.temporal.payloads import Assignment, unpack
from codegenie.fleet.temporal.workflows import Batch, Fleet
from released.pins import stored

RUN, BATCH = (
    WorkflowHistory.from_json(name, history)
    for name, history in json.loads(stored("fleet-workflows.json")).items()
)


def test_its_histories_replay():
    async def replay():
        for history in (RUN, BATCH):
            await Replayer(workflows=[Fleet, Batch]).replay_workflow(history)

    asyncio.run(replay())


def test_the_same_command_finds_it_and_both_its_task_and_its_outcome_are_read():
    (given,) = (
        p for e in BATCH.events for p in e.activity_task_scheduled_event_attributes.input.payloads
    )
    (result,) = (
        p for e in BATCH.events for p in e.activity_task_completed_event_attributes.result.payloads
    )
    assigned = Assignment(**json.loads(given.data))
    plan, target = FleetPlan(action="scan", timeout_s=900), ListedRepository(*assigned.target)
    assert (msgspec.convert(assigned.plan, FleetPlan), target.location) == (plan, "/fleet/app")
    assert RUN.workflow_id.endswith(run_key(plan, Listing([target]), "codegenie")[:16])
    assert parse_outcome(unpack(result.data)).result.findings[0].package == "easy"
