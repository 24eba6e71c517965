"""What `fix` keeps from one run for the next, or does on a spare core, changes no result."""

import threading
import time
from contextlib import suppress
from dataclasses import replace

import pytest

from codegenie import CodegenieError, verify
from codegenie.fix import outcome
from codegenie_node.managers import lookups
from codegenie_node.planner.planner import NodePlanner
from codegenie_node.runtime.sandbox import Sandbox
from upgrades import BROKEN, WORKS, Handler, new_world, reasons


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGENIE_CORES", "2")
    with new_world(tmp_path) as world:
        yield world


@pytest.mark.parametrize("folder", ["uploads", ".cache/routes", "node_modules/dep/data"])
def test_a_base_that_its_tests_have_changed_excuses_nothing(world, folder):
    world.publish("dep@1.0.0", code="exports.make = String;", files={"data/a": ""})
    app = f'[1].map(require("dep").make);\nrequire("fs").readdirSync("{folder}");\n'
    scripts = {"build": f"mkdir -p {folder}", "test": f"node test.js && rm -rf {folder}"}
    world.project({"dep": "^1.0.0"}, {"index.js": app, "test.js": ""}, scripts=scripts)
    world.publish("dep@1.0.1", code="exports.make = (n) => { if (n) throw Error('gone'); };")
    world.advise("dep", "1.0.1")
    assert reasons(world.fix()) == {"dep": "gate_failed"}


@pytest.mark.parametrize(
    ("script", "while_busy", "code", "left"),
    [("test", "exit 1", BROKEN, {"dep": "gate_failed"}), ("build", "sleep 60", WORKS, {})],
    ids=["a test fails", "the build times out"],
)
def test_a_busy_machine_changes_no_verdict(world, monkeypatch, script, while_busy, code, left):
    def run(self, argv, step, timeout_s, access, folder, real=Sandbox.run):
        busy = {"BUSY": "1"} if not fetched.is_set() else {}
        return real(self, argv, step, timeout_s, replace(access, env=access.env | busy), folder)

    def fetch(*_):
        time.sleep(4)
        fetched.set()

    fetched = threading.Event()
    monkeypatch.setattr(Sandbox, "run", run)
    monkeypatch.setattr(NodePlanner, "fetch", fetch)
    world.publish("dep@1.0.0")
    command = f'if [ -n "$BUSY" ]; then {while_busy}; fi'
    scripts = {"test": "node test.js"} | {script: f"{command}; node test.js"}
    world.project({"dep": "^1.0.0"}, scripts=scripts)
    world.publish("dep@1.0.1", code=code)
    world.advise("dep", "1.0.1")
    result = world.fix(settings=["build.timeout_s=3"])
    assert (result.stopped, reasons(result)) == (None, left)


def test_a_suspect_release_is_not_downloaded_ahead(world):
    world.publish("dep@1.0.0")
    world.project({"dep": "^1.0.0"})
    world.publish("dep@1.0.1", scripts={"postinstall": "node -e 0"})
    world.publish("dep@1.0.2")
    world.advise("dep", "1.0.1")
    assert world.fix().exit_code == 0
    assert [path for path in world.asked if path.endswith(("1.0.1.tgz", "1.0.2.tgz"))] == [
        "/dep/-/dep-1.0.2.tgz"
    ]


def test_the_lookups_of_one_plan_share_a_client(world, monkeypatch):
    clients = []

    def start(self, *given, real=lookups.Client.__init__):
        clients.append(self)
        real(self, *given)

    world.publish("dep@1.0.0")
    world.project({"dep": "^1.0.0"})
    world.publish("c@1.0.0")
    for release, needed in (("b@1.0.0", "c"), ("a@1.0.0", "b"), ("dep@1.0.1", "a")):
        world.publish(release, {needed: "^1.0.0"})
    world.advise("dep", "1.0.1")
    monkeypatch.setattr(lookups.Client, "__init__", start)
    assert len(world.fix(dry_run=True).upgrades) == 1
    assert len(clients) < sum(step.startswith("Looking up") for step in world.steps) == 4
    assert all(client.has_ended for client in clients)
    clients.clear()
    monkeypatch.setattr(lookups, "_TAKES_REQUESTS_S", 0)
    world.fix(dry_run=True)
    assert len(clients) == 4
    world.down.add("/c")
    with pytest.raises(CodegenieError, match="did not say which versions exist"):
        world.fix(dry_run=True)


def test_npm_asks_for_several_lists_of_versions_at_once(world, monkeypatch):
    names = [f"dep{number}" for number in range(8)]
    world.publish_all(*(f"{name}@1.0.0" for name in names))
    world.project(dict.fromkeys(names, "^1.0.0"), None, "--lockfile-version=1")
    world.repo.commit({"README.md": "Words.\n"})
    together, met = threading.Barrier(len(names), timeout=5), []

    def answer(self, real=Handler.do_GET):
        with suppress(threading.BrokenBarrierError):
            if self.path[1:] in names:
                met.append(together.wait())
        real(self)

    monkeypatch.setattr(Handler, "do_GET", answer)
    assert verify(world.repo.path, base="HEAD~1").passed
    assert len(met) == len(names)


def test_the_time_limit_ends_the_first_lookup(world, monkeypatch):
    world.publish("dep@1.0.0")
    world.project({"dep": "^1.0.0"})
    world.advise("dep", "1.0.1")
    monkeypatch.setattr(Handler, "do_GET", lambda _: time.sleep(30))
    monkeypatch.setattr(outcome, "_GRACE_S", 0.1)
    world.block_on_close = False
    assert world.fix(time_limit=1).stopped.reason == "time_limit"
