"""Many tiny repositories, and a Temporal server on loopback with workers."""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from codegenie.fleet.plan import parse_outcome
from support import Repo, codegenie

STORED = Path(__file__).parent / "released/stored"


def vulnerable_copies(world, count, files=None):
    """Repositories that lock leaf@1.0.0, which 1.0.1 fixes."""
    world.publish("leaf@1.0.0")
    world.project({"leaf": "^1.0.0"}, files)
    world.publish("leaf@1.0.1")
    world.advise("leaf", "1.0.1")
    shutil.rmtree(world.repo.path / ".git/hooks")
    return [shutil.copytree(world.repo.path, world.folder / f"app-{n}") for n in range(count)]


def one_breaks_both(world):
    """Two repositories with two upgrades each. That of `bad` fails a test, with no clue to it."""
    world.publish_all("good@1.0.0", "bad@1.0.0")
    test = 'require("good")(); process.exit(require("bad")() ? 1 : 0);\n'
    world.project({"good": "^1.0.0", "bad": "^1.0.0"}, {"test.js": test})
    world.publish("good@1.0.1")
    world.publish("bad@1.0.1", code="module.exports = () => 1;\n")
    world.advise("good", "1.0.1")
    world.advise("bad", "1.0.1")
    other = Repo(shutil.copytree(world.repo.path, world.folder / "other"))
    other.commit({"README.md": "Another repository.\n"})
    return world.repo.path, other.path


def assert_learned(entries):
    """Each got its own gate and the same result, and one of the two was spared a run."""
    results = [entry["result"] for entry in entries]
    for result in results:
        assert [upgrade["package"] for upgrade in result["upgrades"]] == ["good"]
        assert result["rejected"][0]["gate"]["base"] == result["base"]
    assert len({sum(result["gate_runs"].values()) for result in results}) == 2


def stored_outcome(action):
    """A repository's outcome, from a journal that the release wrote."""
    return parse_outcome(json.loads((STORED / f"fleet-{action}.jsonl").read_text())["outcome"])


def write_list(folder, *lines):
    path = folder / "list.txt"
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def fleet(*args, **options):
    """The exit code and the JSON report's repositories."""
    done = codegenie("fleet", *args, "--format", "json", **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)["repositories"]


def branches(folder):
    argv = ["git", "for-each-ref", "--format=%(refname:short)", "refs/heads"]
    return subprocess.check_output(argv, cwd=folder, text=True).split()


def bare_remote(source):
    remote = source.with_suffix(".git")
    Repo(source).git("clone", "--quiet", "--bare", ".", str(remote))
    return remote


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


@contextmanager
def running(argv, log, **options):
    """A process whose stderr goes to `log`, and whose stdout goes to `log`.out."""
    with open(log, "w") as errors, open(f"{log}.out", "w") as output:
        process = subprocess.Popen(list(map(str, argv)), stdout=output, stderr=errors, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def started(log, *args, **options):
    return running([sys.executable, "-m", "codegenie", "fleet", *args], log, **options)


@contextmanager
def temporal_server(folder):
    """Gives its address."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address = f"127.0.0.1:{port}"
    argv = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
    with running(argv, folder / "temporal.log") as server:

        def is_up():
            assert server.poll() is None, (folder / "temporal.log").read_text()
            return address[-6:] in (folder / "temporal.log.out").read_text()

        wait_for(is_up)
        yield address
