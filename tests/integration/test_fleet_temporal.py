"""`fleet` on a real Temporal server."""

import asyncio
import json
import os
import re
import shutil
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from temporalio.client import Client

import osv
from codegenie.fleet.temporal.payloads import BATCH, rows_of, unpack
from fleets import (
    assert_learned,
    bare_remote,
    branches,
    fleet,
    one_breaks_both,
    running,
    started,
    temporal_server,
    vulnerable_copies,
    wait_for,
    write_list,
)
from npm_files import project, release
from support import Repo, codegenie
from upgrades import BRANCH, new_world

# Waiting out the real heartbeat timeout would take half a minute.
IMPATIENT = """\
from codegenie.cli.main import main
from codegenie.fleet.temporal import client
client.HEARTBEAT_S = 6
main()
"""
# Under load, a server now and then refuses a page token. This has it happen on demand.
REFUSING = """\
import collections
from temporalio.client import WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode
from codegenie.cli.main import main
fetch, reads = WorkflowHandle.fetch_history_events, collections.Counter()
async def refusing(handle, **options):
    reads[handle.id] += 1
    async for event in fetch(handle, **options):
        if event.event_id == 7 and reads[handle.id] <= {times}:
            raise RPCError("branch tokens don't match", RPCStatusCode.INVALID_ARGUMENT, b"")
        yield event
WorkflowHandle.fetch_history_events = refusing
main()
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    if not shutil.which("temporal"):
        pytest.skip("the `temporal` command is not on PATH; `make test` installs it")
    with temporal_server(tmp_path_factory.mktemp("temporal")) as address:
        yield address


@pytest.fixture
def server(address, tmp_path):
    return ["--temporal", address, "--task-queue", tmp_path.name]


@pytest.fixture
def closed():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def local_report(*command, **options):
    return codegenie("fleet", *command, "--restart", "--format=json", **options).stdout


def same_run(report):
    """The document, without the times that any two runs differ in."""
    report = re.sub(r'("duration_s": )[\d.e-]+', r"\g<1>0", report)
    return json.loads(re.sub(r"after \d+ ms|/logs/[\w-]+", "", report))


async def everything_stored(address, name):
    """The history of a run and of its batches, with what is compressed spelled out."""
    client, texts, names = await Client.connect(address), [], [name]
    for one in names:
        for event in (await client.get_workflow_handle(one).fetch_history()).events:
            texts.append(str(event))
            if child := event.start_child_workflow_execution_initiated_event_attributes.workflow_id:
                names.append(child)
            for payload in event.workflow_execution_started_event_attributes.input.payloads:
                texts += [str(rows_of(batch)) for batch in json.loads(payload.data)["batches"]]
            for payload in event.activity_task_completed_event_attributes.result.payloads:
                texts.append(str(unpack(payload.data)))
    return "".join(texts)


def test_a_rerun_attaches_and_gives_what_a_local_run_gives(tmp_path, address, server, closed):
    files = project({"a": "1.0.0"}, {"a": release("a", "1.0.0")})
    first = Repo(tmp_path / "0").write(files)
    for number in range(1, BATCH + 2):
        shutil.copytree(first.path, tmp_path / str(number), ignore=lambda *_: [".git"])
    listed = write_list(
        tmp_path, f"http://me:s3cret@{closed}/unreachable", "ext::false", *range(BATCH + 2)
    )
    data = osv.write_zip(tmp_path / "a.zip", osv.record("GHSA-1", "a", "2.0.0"))
    command, log = ["scan", listed, "--advisories", data], tmp_path / "log"

    async def run_ids(name):
        handle = (await Client.connect(address)).get_workflow_handle(name)
        return (await handle.describe()).run_id

    with started(log, *command, *server):
        wait_for(lambda: "Waiting for" in log.read_text())
    name = log.read_text().partition("the workflow ")[2].partition(",")[0]
    before = asyncio.run(run_ids(name))
    with started(log, *command, *server, "--format", "json") as again:
        wait_for(lambda: "Waiting for" in log.read_text())
        with started(tmp_path / "worker", "worker", *server) as worker:
            assert again.wait(300) == 2
            worker.terminate()
            assert worker.wait(60) == 0
    assert asyncio.run(run_ids(name)) == before
    report = Path(f"{log}.out").read_text()
    assert same_run(report) == same_run(local_report(*command))
    assert "`git clone` failed" in json.loads(report)["repositories"][0]["error"]["problem"]
    assert "attempt 4" in (tmp_path / "worker").read_text()
    stored = asyncio.run(everything_stored(address, name))
    assert f"{closed}/unreachable" in stored
    assert "s3cret" not in stored


@pytest.mark.parametrize("new_data", [False, True])
def test_a_run_that_finished_unattended_is_reported_once(tmp_path, address, server, new_data):
    Repo(tmp_path / "app").write(project({"a": "1.0.0"}, {"a": release("a", "1.0.0")}))
    data = osv.write_zip(tmp_path / "a.zip", osv.record("GHSA-1", "a", "2.0.0"))
    command = ["scan", write_list(tmp_path, "app"), "--advisories", data, *server]
    log, worker = tmp_path / "log", tmp_path / "worker"

    async def finished(name):
        await (await Client.connect(address)).get_workflow_handle(name).result()

    with started(log, *command):
        wait_for(lambda: "Waiting for" in log.read_text())
    with started(worker, "worker", *server):
        asyncio.run(finished(log.read_text().partition("the workflow ")[2].partition(",")[0]))
        if new_data:
            data.touch()
        for scans in (2,) if new_data else (1, 2):
            (entry,) = fleet(*command)[1]
            assert entry["result"]["findings"][0]["advisory"] == "GHSA-1"
            assert worker.read_text().count("scan app") == scans


def test_a_refused_page_of_history_is_read_again_but_not_for_ever(tmp_path, server):
    for name in "ab":
        Repo(tmp_path / name).write(project({"a": "1.0.0"}, {"a": release("a", "1.0.0")}))
    data = osv.write_zip(tmp_path / "a.zip", osv.record("GHSA-1", "a", "2.0.0"))
    command = ["scan", write_list(tmp_path, "a", "b"), "--advisories", data]
    log = tmp_path / "log"

    def exit_code(times):
        script = [sys.executable, "-c", REFUSING.format(times=times)]
        with running([*script, "fleet", *command, *server, "--format=json"], log) as run:
            return run.wait(120)

    with started(tmp_path / "worker", "worker", *server):
        assert exit_code(times=2) == 1
        assert json.loads(Path(f"{log}.out").read_text())["repositories"] == fleet(*command)[1]
        assert exit_code(times=100) == 2
        assert "Lost track of the run" in log.read_text()


def test_a_worker_without_a_jail_leaves_its_fixes_to_the_others(tmp_path, server):
    files = project({"a": "2.0.0"}, {"a": release("a", "2.0.0")})
    Repo(tmp_path / "app").commit(files)
    data = osv.write_zip(tmp_path / "a.zip", osv.record("GHSA-1", "a", "2.0.0"))
    command = ["fix", write_list(tmp_path, "app"), "--advisories", data, *server]
    with started(tmp_path / "log", *command) as run:
        unfit = codegenie("fleet", "worker", *server, "--jail", "sandbox-exec", timeout=120)
        assert (unfit.returncode, "does not run here" in unfit.stderr) == (2, True)
        with started(tmp_path / "worker", "worker", *server):
            assert run.wait(120) == 0


def test_temporals_own_complaints_stay_off_stdout(server):
    done = codegenie("fleet", "worker", *server, env={"TEMPORAL_NAMESPACE": "absent"})
    assert (done.returncode, done.stdout) == (2, "")
    assert "Namespace absent was not found" in done.stderr


def test_a_killed_worker_leaves_one_result_and_one_branch_without_a_shared_disk(tmp_path, server):
    with new_world(tmp_path) as world, ExitStack() as stack:

        def machine(name):
            own = {
                "XDG_STATE_HOME": str(tmp_path / name),
                "CODEGENIE_CACHE_DIR": f"{tmp_path}/{name}/c",
            }
            flags = ["--jobs", "1", "--advisories", world.advisories]
            log = tmp_path / f"{name}.log"
            return stack.enter_context(
                started(log, "worker", *server, *flags, env=os.environ | own)
            )

        remote = bare_remote(vulnerable_copies(world, 1)[0])
        doomed = machine("one")
        flags = ["--advisories", "only-on-the-workers.zip", "--push", "--format", "json", *server]
        argv = [
            sys.executable,
            "-c",
            IMPATIENT,
            "fleet",
            "fix",
            write_list(tmp_path, remote),
            *flags,
        ]
        run = stack.enter_context(running(argv, tmp_path / "run"))
        wait_for(lambda: any(tmp_path.glob("one/codegenie/fleet/clones/*/.codegenie/logs/*")))
        doomed.kill()
        machine("two")
        assert run.wait(300) == 0
    (entry,) = json.loads((tmp_path / "run.out").read_text())["repositories"]
    assert entry["branch_at"]["folder"].startswith(str(tmp_path / "two"))
    assert [one["package"] for one in entry["result"]["fixed"]] == ["leaf"]
    assert branches(remote) == [BRANCH, "main"]


def test_with_a_worker_killed_a_fix_gives_the_document_of_a_local_run(tmp_path, server):
    with new_world(tmp_path) as world, ExitStack() as stack:
        (app,) = vulnerable_copies(world, 1)
        command = ["fix", write_list(tmp_path, app, "missing"), "--advisories", world.advisories]
        doomed = stack.enter_context(started(tmp_path / "one", "worker", *server))
        argv = [sys.executable, "-c", IMPATIENT, "fleet", *command, *server, "--format=json"]
        run = stack.enter_context(running(argv, tmp_path / "run"))
        wait_for(lambda: any(app.glob(".codegenie/logs/*")))
        doomed.kill()
        stack.enter_context(started(tmp_path / "two", "worker", *server))
        assert run.wait(300) == 2
        assert f"{app}, attempt 2" in (tmp_path / "two").read_text()
        commits = [Repo(app).git("rev-parse", BRANCH)]
        Repo(app).git("branch", "-D", BRANCH)
        local = local_report(*command, env={"CODEGENIE_CACHE_DIR": str(tmp_path / "cache")})
    commits.append(Repo(app).git("rev-parse", BRANCH))
    assert len({Repo(app).git("rev-parse", f"{commit}^{{tree}}") for commit in commits}) == 1
    assert same_run((tmp_path / "run.out").read_text().replace(*commits)) == same_run(local)


def test_a_worker_reuses_a_scan_and_retry_sends_it_only_what_failed(tmp_path, server):
    files = project({"a": "1.0.0"}, {"a": release("a", "1.0.0")})
    Repo(tmp_path / "app").write(files)
    data = osv.write_zip(tmp_path / "a.zip", osv.record("GHSA-1", "a", "2.0.0"))
    command = ["scan", write_list(tmp_path, "app", "late"), "--advisories", data, *server]
    with started(log := tmp_path / "worker", "worker", *server):
        first, second = (codegenie("fleet", *command) for _ in "12")
        assert (first.stdout, "Reused 1 result" in second.stderr) == (second.stdout, True)
        Repo(tmp_path / "late").write(files)
        assert [one["exit_code"] for one in fleet(*command, "--retry")[1]] == [1, 1]
    assert [log.read_text().count(f"scan {name}") for name in ("app", "late")] == [2, 3]


def test_what_one_repository_taught_reaches_the_next_through_the_workflow(tmp_path, server):
    with new_world(tmp_path) as world, ExitStack() as stack:
        first, second = one_breaks_both(world)
        listed = write_list(tmp_path, first, second)
        command = ["fix", listed, "--advisories", world.advisories, *server, "--format=json"]
        run = stack.enter_context(started(tmp_path / "run", *command))
        stack.enter_context(started(tmp_path / "one", "worker", *server, "--jobs", "1"))
        assert run.wait(300) == 1
    assert_learned(json.loads((tmp_path / "run.out").read_text())["repositories"])
