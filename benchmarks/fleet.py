"""Generates tiny repositories with one vulnerable dependency, and runs `fleet` over them.

python benchmarks/fleet.py scan --repositories 1000 [--packages 500] [--urls] [--temporal]
python benchmarks/fleet.py fix --repositories 20

`scan` runs twice, with no change in between, and gives the ratio of the times. Each is a whole
command, with its start-up. The advisories are indexed before the first.
`fix` runs on two Temporal workers, and kills one. Both need npm; Temporal needs `temporal`.
"""

import json
import os
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fleets import branches, started, temporal_server, vulnerable_copies, wait_for, write_list
from npm_files import release
from support import Repo, codegenie
from upgrades import BRANCH, new_world


@click.group()
def main():
    pass


@contextmanager
def generated(count):
    with tempfile.TemporaryDirectory() as name, new_world(Path(name)) as world:
        os.environ.update(CODEGENIE_CACHE_DIR=f"{name}/cache", XDG_STATE_HOME=f"{name}/state")
        repositories = vulnerable_copies(world, count)
        flags = [write_list(world.folder, *repositories), "--advisories", world.advisories]
        yield world.folder, repositories, [*flags, "--format", "json"]


def two_workers(stack, folder, jobs):
    server = ["--temporal", stack.enter_context(temporal_server(folder))]
    logs = [folder / f"worker-{number}.log" for number in (1, 2)]
    workers = [stack.enter_context(started(log, "worker", *server, "--jobs", jobs)) for log in logs]
    wait_for(lambda: all("Working on" in log.read_text() for log in logs))
    return server, workers, logs


def finish(process, log, began, repositories):
    """Its report's entries, which are one for each repository, in order, and its seconds."""
    _, _, usage = os.wait4(process.pid, 0)
    seconds, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    print(f"{len(repositories)} repositories in {seconds:.2f} s")
    print(f"The command and its children: {cpu:.2f} CPU s, peak {usage.ru_maxrss >> 10} MB")
    if not (report := Path(f"{log}.out").read_text()):
        raise click.ClickException(f"`fleet` gave no report:\n{log.read_text()[-2000:]}")
    entries = json.loads(report)["repositories"]
    assert [entry["repository"] for entry in entries] == list(map(str, repositories))
    return entries, seconds


@main.command()
@click.option("--repositories", "count", default=1000)
@click.option("--packages", default=1, help="In each lockfile. An application has hundreds.")
@click.option("--urls", is_flag=True, help="List file:// URLs, which are cloned.")
@click.option("--temporal", is_flag=True)
def scan(count, packages, urls, temporal):
    with generated(count) as (folder, repositories, flags), ExitStack() as stack:
        for repository in repositories if packages > 1 else ():
            add_packages(repository, packages - 1)
        if urls:
            repositories = [repository.as_uri() for repository in repositories]
            write_list(folder, *repositories)
        codegenie("scan", folder / "repo", *flags[1:])
        server = two_workers(stack, folder, jobs=4)[0] if temporal else []

        def run(log):
            began = time.monotonic()
            process = stack.enter_context(started(log, "scan", *flags, *server))
            return finish(process, log, began, repositories)

        (entries, first), (again, second) = run(folder / "first.log"), run(folder / "second.log")
        assert all(len(entry["result"]["findings"]) == 1 for entry in entries)
        assert all(entry["result"]["scanned"] == packages for entry in entries)
        assert again == entries
        print(f"The second scan took {second / first:.3f} of the time of the first.")


def add_packages(repository, count):
    """A tree in which each package needs three others."""
    manifest, lockfile = (
        json.loads((repository / name).read_text())
        for name in ("package.json", "package-lock.json")
    )
    manifest["dependencies"]["p0"] = lockfile["packages"][""]["dependencies"]["p0"] = "^1.0.0"
    for number in range(count):
        needs = {f"p{n}": "^1.0.0" for n in range(3 * number + 1, min(3 * number + 4, count))}
        entry = release(f"p{number}", "1.0.0", dependencies=needs or None)
        lockfile["packages"][f"node_modules/p{number}"] = entry
    Repo(repository).commit({"package.json": manifest, "package-lock.json": lockfile})


@main.command()
@click.option("--repositories", "count", default=20)
def fix(count):
    with generated(count) as (folder, repositories, flags), ExitStack() as stack:
        server, workers, logs = two_workers(stack, folder, jobs=1)
        began, log = time.monotonic(), folder / "run.log"
        process = stack.enter_context(started(log, "fix", *flags, *server))

        def second_task():
            tasks = [line for line in logs[0].read_text().splitlines() if "… fix " in line]
            return tasks[1:] and Path(tasks[1].removeprefix("… fix "))

        victim = wait_for(second_task)
        wait_for(lambda: any(victim.glob(".codegenie/logs/*/*")))
        workers[0].kill()
        entries, _ = finish(process, log, began, repositories)
        print(f"Killed in {victim.name}. Attempted again: {logs[1].read_text().count('attempt 2')}")
        assert [entry["exit_code"] for entry in entries] == [0] * count
        assert all(branches(one) == [BRANCH, "main"] for one in repositories)
        print("Each has one result and one branch.")


if __name__ == "__main__":
    main()
