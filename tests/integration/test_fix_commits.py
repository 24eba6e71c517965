"""The shape of the branch, and runs of `fix` that are cut short."""

import json
import signal
import subprocess
import sys

import pytest

from codegenie.fix.result import GateRuns
from codegenie.report.as_json import fix_document
from support import codegenie
from upgrades import BRANCH, new_world, reasons

HANGS = "module.exports = () => setInterval(() => {}, 1000);\n"


@pytest.fixture
def world(tmp_path):
    with new_world(tmp_path) as world:
        yield world


def test_risky_upgrades_get_commits_of_their_own_which_can_be_dropped_or_left_out(world):
    names = ("idle", "small", "used")
    world.publish_all(*(f"{name}@1.0.0" for name in names))
    tests = {"test.js": "require('small')();\nrequire('./a.js');\n", "a.js": "require('used')();\n"}
    world.project(dict.fromkeys(names, "^1.0.0"), tests)
    for release in ("idle@2.0.0", "small@1.0.1", "used@2.0.0"):
        world.publish(release)
        world.advise(*release.split("@"), severity="CRITICAL" if "used" in release else "LOW")
    result = world.fix()
    assert (result.gate_runs, result.gate.head) == (GateRuns(whole=2), result.commit)
    assert world.repo.git("log", "--reverse", "--format=%s", f"HEAD..{BRANCH}").splitlines() == [
        "Upgrade small from 1.0.0 to 1.0.1",
        "Upgrade used from 1.0.0 to 2.0.0",
        "Upgrade idle from 1.0.0 to 2.0.0 (unproven)",
    ]
    upgrades = fix_document(result).upgrades
    assert [(u.package, u.unproven) for u in upgrades] == [
        ("used", False),
        ("small", False),  # as severe as the next, but imported
        ("idle", True),
    ]
    clone = world.clone()
    revert = ["git", "-C", clone, "revert", "--no-commit", upgrades[0].commit]
    subprocess.run(revert, check=True)
    world.npm(clone, "ci")
    assert json.loads((clone / "node_modules/used/package.json").read_text())["version"] == "1.0.0"

    strict = world.fix(min_confidence="medium")
    assert (reasons(strict), world.locked()["idle"]) == ({"idle": "low_confidence"}, "1.0.0")


def one_hangs(world):
    world.publish_all("good@1.0.0", "slow@1.0.0")
    world.project({"good": "^1.0.0", "slow": "^1.0.0"})
    world.publish("good@1.0.1")
    world.publish("slow@1.0.1", code=HANGS)
    world.advise("good", "1.0.1")
    world.advise("slow", "1.0.1")


def test_a_killed_run_keeps_what_is_proven_and_the_time_limit_ends_one_that_hangs(world):
    one_hangs(world)
    program = (
        "import codegenie, os, sys\n"
        "def progress(step):\n"
        "    if step.startswith('Gating slow'):\n"
        "        os.kill(os.getpid(), 9)\n"
        "codegenie.fix(sys.argv[1], advisories=sys.argv[2], apart='slow@1.0.1', progress=progress)"
    )
    killed = subprocess.run([sys.executable, "-c", program, world.repo.path, world.advisories])
    assert killed.returncode == -signal.SIGKILL
    assert world.locked() == {"good": "1.0.1", "slow": "1.0.0"}

    flags = ("--advisories", world.advisories, "--time-limit", "4s", "--format", "json")
    done = codegenie("fix", world.repo.path, *flags)
    document = json.loads(done.stdout)
    assert (done.returncode, document["stopped"]["reason"]) == (3, "time_limit")
    assert [upgrade["package"] for upgrade in document["upgrades"]] == ["good"]
    assert [left["reason"] for left in document["remaining"]] == ["time_limit"]
    assert (document["changed"], document["gate"]["passed"]) == (False, True)


def test_an_upgrade_that_hangs_the_tests_costs_no_other(world):
    one_hangs(world)
    result = world.fix(settings=["tests.timeout_s=10"])
    assert (result.exit_code, list(reasons(result))) == (1, ["slow"])
    assert world.locked() == {"good": "1.0.1", "slow": "1.0.0"}
