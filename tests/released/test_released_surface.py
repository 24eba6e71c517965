"""A program written against the release keeps working. Additions are free."""

import json
import subprocess
import sys

import pytest

import codegenie as api
from projects import javascript_project
from released.pins import HERE, assert_kept, losses, released, report, shape
from released.scenes import registry, restore
from support import codegenie


@pytest.mark.parametrize("part", ["python", "command_line", "entry_points", "settings"])
def test_nothing_is_removed_or_changed(part):
    argv = [sys.executable, "-P", HERE / "describe.py", part]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_kept(part, json.loads(done.stdout))


def test_the_comparison_lets_only_additions_through():
    old = {"a": {"default": 1}, "required": ["a"]}
    assert not losses(old, old | {"b": {}})
    for change in ({"a": {}}, {"a": {"default": 2}}, {"required": ["a", "b"]}):
        assert losses(old, old | change)


def test_the_error_says_its_problem_and_remedy(tmp_path):
    with pytest.raises(api.CodegenieError) as caught:
        api.verify(tmp_path / "missing")
    assert caught.value.problem in str(caught.value)
    assert isinstance(caught.value.remedy, str)
    assert codegenie("verify", tmp_path / "missing").returncode == 2
    assert codegenie("verify", "--no-such-flag").returncode == 2


def test_plugins_keep_their_scopes_signals_and_commands():
    plugins = report("plugins", 0, "plugins")["plugins"]
    now = {
        one["name"]: {"scope": one["scope"]}
        | {part: dict.fromkeys(one[part], True) for part in ("signals", "commands")}
        for one in plugins
    }
    assert_kept("plugins", now)


def test_doctor_and_cache(tmp_path):
    env = {"CODEGENIE_CACHE_DIR": str(tmp_path)}
    assert_kept("json-doctor", shape(json.loads(codegenie("doctor", "--format=json").stdout)))
    report("cache", 0, "cache", env=env)


def test_a_pass_with_every_waivable_rule_and_a_failure_with_events(repo, tmp_path):
    repo.commit(javascript_project())
    repo.write({"index.js": "exports.double = (n) => n + n;\n"})
    rules = released("waivable")
    passed = report("verify-pass", 0, "verify", repo.path, *(f"--waive={one}" for one in rules))
    assert (passed["verdict"], passed["waived"]) == ("pass", rules)

    repo.write({"test/index.test.js": None})
    events = tmp_path / "events.jsonl"
    assert report("verify-fail", 1, "verify", repo.path, "--events", events)["verdict"] == "fail"
    lines = [json.loads(line) for line in events.read_text().splitlines()]
    by_event = {line["event"]: line for line in lines}
    assert_kept("json-events", shape(by_event))


def test_scan_uses_and_a_fix_that_stops(tmp_path):
    with registry(tmp_path) as world:
        repo = restore(tmp_path / "app", "app.git-export")
        data = ("--advisories", world.advisories)
        report("uses", 0, "uses", "greeter", repo.path)
        flags = ("--package=easy", "--branch=other", "--set=tests.command=false")
        report("fix-stopped", 3, "fix", repo.path, *data, *flags)
        manifest = json.loads((repo.path / "package.json").read_text())
        manifest["dependencies"]["unlocked"] = "1.0.0"
        repo.write({"package.json": manifest})
        report("scan", 1, "scan", repo.path, *data)
        assert codegenie("scan", repo.path, *data, "--package=quiet").returncode == 0


def test_distroless_refuses(repo):
    repo.commit(javascript_project() | {"Dockerfile": "FROM scratch\n"})
    assert report("distroless", 1, "distroless", repo.path)["outcome"] == "refused"
