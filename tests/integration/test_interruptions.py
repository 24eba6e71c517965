"""Kills and concurrent runs leave the checkout whole, no process behind, and the right verdict."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from projects import BAD_LINE, OLD_LINE, SOURCE, typescript_project

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def start(repo, cache, *flags):
    argv = [sys.executable, "-m", "codegenie", "verify", repo.path, "--format=json", *flags]
    return subprocess.Popen(
        [*argv, "--set", "typecheck.timeout_s=300"],
        env=os.environ | {"CODEGENIE_CACHE_DIR": str(cache)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def checkout_state(repo):
    files = (path for path in repo.path.rglob("*") if ".codegenie" not in path.parts)
    return {path: path.read_bytes() for path in files if path.is_file()}


def working_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            found += [link] if link.readlink().is_relative_to(folder) else []
    return found


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_kill_at_each_stage_leaves_nothing_behind(repo, tmp_path):
    repo.commit(typescript_project(scripts={"postinstall": "node -e 0"}) | {"src/a.ts": SOURCE})
    repo.write({"src/b.ts": SOURCE})
    before, cache = checkout_state(repo), tmp_path / "cache"
    stages = ["Downloading", "postinstall", "Type-checking", "build script", "test script"]
    for stage, number in [*((s, signal.SIGKILL) for s in stages), ("test script", signal.SIGINT)]:
        with start(repo, cache) as process:
            assert any(stage in line for line in process.stderr)
            wait_for(lambda: working_in(cache) or process.poll() is not None)
            process.send_signal(number)
            assert "Traceback" not in process.stderr.read()
        if number == signal.SIGINT:
            assert process.returncode == 128 + number
        wait_for(lambda: not working_in(cache))
        assert checkout_state(repo) == before
    assert json.loads(start(repo, cache).communicate()[0])["verdict"] == "pass"
    assert list((cache / "scratch").iterdir()) == []


def test_four_runs_at_once_each_get_their_own_verdict(repo, tmp_path):
    base = repo.commit(
        typescript_project(scripts={"build": "tsc || true"}) | {"src/a.ts": OLD_LINE}
    )
    heads = [
        repo.commit({"src/b.ts": text}) for text in (SOURCE, BAD_LINE, SOURCE + "\n", OLD_LINE)
    ]
    before = checkout_state(repo)
    runs = [start(repo, tmp_path / "cache", "--base", base, "--head", head) for head in heads]
    verdicts = [json.loads(run.communicate()[0])["verdict"] for run in runs]
    assert verdicts == ["pass", "fail", "pass", "fail"]
    assert (checkout_state(repo), working_in(tmp_path / "cache")) == (before, [])
