"""What users stored with the release opens whole."""

import hashlib
import json
import os
import shutil
import tomllib

import pytest

import codegenie as api
import osv
from fleets import write_list
from forges import hosting
from released.pins import HERE, assert_kept, leaves, losses, report, shape, stored
from released.scenes import HEAD_ERRORS, PATIENT, registry, restore
from support import codegenie

STORED = HERE / "stored"


@pytest.fixture
def state(tmp_path, monkeypatch):
    """The user's state folder, where the release kept its files on Linux."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state" / "codegenie"


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / "cache"))
    with registry(tmp_path) as world:
        yield world


@pytest.fixture
def app(tmp_path):
    return restore(tmp_path.resolve() / "app", "app.git-export")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def release_key(*parts):
    """How the release named the files in its state folder."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def assert_whole(old, new):
    lost = losses(leaves(old), leaves(new))
    assert not lost, "\n".join(lost)


def test_accepted_errors(tmp_path):
    repo = restore(tmp_path / "typed", "typed.git-export").write(HEAD_ERRORS)
    source = STORED / "accepted.json"
    now = report("baseline", 0, "baseline", "update", repo.path, "--from", source, *PATIENT)
    old = json.loads(source.read_text())
    assert_whole(*({key: one[key] for key in ("errors", "accepted")} for one in (old, now)))
    signals = report("typecheck", 0, "typecheck", repo.path, *PATIENT)["signals"]
    assert [s["details"]["accepted"] for s in signals if s["kind"] == "typecheck.typescript"] == [2]
    assert report("baseline-clear", 0, "baseline", "clear", repo.path)["deleted"] == 1


def test_accepted_errors_in_a_signed_baseline(tmp_path, state):
    repo = restore(tmp_path / "typed", "typed.git-export")
    put(state / "baseline.key", bytes(range(32)))
    name = f".codegenie/typecheck/baseline-{repo.git('rev-parse', 'HEAD')}.json"
    repo.write({".codegenie/.gitignore": "*\n", name: stored("baseline.json"), **HEAD_ERRORS})
    now = report("baseline", 0, "baseline", "show", repo.path, *PATIENT)
    assert_whole(json.loads(stored("baseline.json"))["accepted"], now["accepted"])


def test_settings(app, world):
    text = stored("codegenie.toml")
    app.commit({"codegenie.toml": text})
    app.write({"README.md": "A change.\n"})
    result = api.verify(app.path, advisories=world.advisories)
    tables = json.loads(json.dumps(tomllib.loads(text), default=str))
    del tables["schema_version"]
    assert_whole(tables, dict(result.settings))
    assert result.exit_code == 3  # it turns the build and the tests off
    (ignored,) = api.scan(app.path, advisories=world.advisories).ignored
    assert (ignored.finding.package, ignored.reason) == ("easy", "Never called.")
    assert str(ignored.expires) == "2999-06-30"


def test_a_cassette_replays_in_fix(app, world):
    flags = ("--package=greeter", "--branch=replay", "--cassette", STORED / "repaired.yaml")
    fixed = report("fix-repaired", 0, "fix", app.path, "--advisories", world.advisories, *flags)
    (repair,) = fixed["repairs"]
    assert_whole(json.loads(stored("repaired.json")), repair["attempts"])
    assert app.git("show", "replay:use.js") == 'require("greeter")\n  .greet();'


def test_a_cassette_that_gives_up_hands_over(app, world):
    flags = ("--package=greeter", "--branch=replay", "--cassette", STORED / "given-up.yaml")
    fixed = report("fix-given-up", 1, "fix", app.path, "--advisories", world.advisories, *flags)
    assert_whole(json.loads(stored("given-up.json")), fixed["repairs"][0]["attempts"])


def test_a_bench_case(app, world, tmp_path):
    case = tmp_path / "case"
    shutil.copytree(app.path, case / "project", ignore=shutil.ignore_patterns(".git"))
    shutil.copy(STORED / "case.toml", case)
    shutil.copy(STORED / "repaired.yaml", case / "cassette.yaml")
    for name in ("package.json", "package-lock.json"):
        put(case / "upgrade" / name, app.git("show", f"repaired:{name}") + "\n")
    assert report("bench", 0, "bench", case)["cases"][0]["outcome"] == "repaired"


def test_fix_knows_its_own_branch_and_goes_on_from_it(app, world):
    commit = app.git("rev-parse", "codegenie/fix")
    flags = ("--advisories", world.advisories, "--package=easy", "--package=quiet", "--pr")
    with hosting(app) as github:
        fixed = report("fix", 0, "fix", app.path, *flags, env=github.env)
    assert (fixed["commit"], fixed["changed"]) == (commit, False)
    assert [one["package"] for one in fixed["fixed"]] == ["easy"]


@pytest.mark.parametrize("action", ["scan", "fix"])
def test_an_interrupted_fleet_resumes(app, world, state, tmp_path, action):
    """The journal has `app`; the run stopped before it came to `missing`."""
    root = tmp_path.resolve()
    jail = json.dumps(os.environ.get("CODEGENIE_JAIL") or None)
    name = release_key(*json.loads(stored(f"fleet-{action}.key.txt", root=root, jail=jail)))
    journal = stored(f"fleet-{action}.jsonl", root=root)
    put(state / "fleet" / "runs" / f"{name}.jsonl", journal)
    listing = write_list(root, "app", "missing")
    with osv.serving(*world.records) as server:
        env = {"CODEGENIE_OSV_URL": server.url}
        args = ("fleet", action, listing, "--package=easy", "--package=quiet")
        done, _ = report(f"fleet-{action}", 2, *args, env=env)["repositories"]
    # A second run would have other times.
    assert_whole(json.loads(journal)["outcome"], done)


def test_a_hooks_state_keeps_its_base(app, state):
    name = release_key("stored", str(app.path))
    put(state / "sessions" / f"{name}.json", stored("hook.json"))
    app.commit({".codegenie/planted": "x"})
    event = {"hook_event_name": "Stop", "session_id": "stored", "cwd": str(app.path)}
    env = {"CLAUDE_PROJECT_DIR": str(app.path)}
    answer = json.loads(codegenie("hook", input=json.dumps(event), env=env).stdout)
    assert answer["decision"] == "block"
    assert_kept("json-hook", shape(answer))
