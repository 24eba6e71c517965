"""`--format html` and `--format csv` from the command line, with the history between runs."""

import csv
import json
import re

import pytest

from fleets import one_breaks_both, write_list
from npm_files import project, release
from osv import record, write_zip
from support import codegenie
from upgrades import new_world


def lock(folder, *packages):
    folder.mkdir(exist_ok=True)
    entries = {name: release(name, "1.0.0") for name in packages}
    for name, content in project(dict.fromkeys(packages, "^1.0.0"), entries).items():
        (folder / name).write_text(json.dumps(content))


@pytest.fixture
def run(tmp_path):
    records = record("GHSA-a", "a", "1.0.1"), record("GHSA-b", "b", "1.0.1", severity="LOW")
    flags = "--advisories", write_zip(tmp_path / "osv.zip", *records)

    def run(*args, state="state"):
        return codegenie(*args, *flags, env={"XDG_STATE_HOME": str(tmp_path / state)})

    return run


def since_the_last_run(done):
    assert done.stdout.startswith("<!DOCTYPE html>"), done.stderr
    figure = re.search(r'(?s)id="changes".*?class="figure">(.*?)</p>', done.stdout)[1]
    return re.sub("<.*?>", "", figure)


def test_a_fleet_is_compared_with_its_last_run_under_the_same_filters(tmp_path, run):
    lock(tmp_path / "shop", "a", "b")
    scan = "fleet", "scan", write_list(tmp_path, "shop", "lost"), "--jobs", 1
    table = run(*scan, "--format", "csv")
    found = [(row["repository"], row["status"]) for row in csv.DictReader(table.stdout.split("\n"))]
    assert (table.returncode, found) == (2, [("shop", "open")] * 2 + [("lost", "not_checked")])

    filtered = run(*scan, "--format", "html", "--severity", "high")
    assert since_the_last_run(filtered) == "This is the first run with this filter."
    assert "<code>--severity high</code>" in filtered.stdout

    lock(tmp_path / "shop", "b")
    assert since_the_last_run(run(*scan, "--format", "html")) == "0 new 1 gone"
    retried = run(*scan, "--format", "html", "--retry").stdout
    assert '<p class="notice">--retry did not check 1 of 2 repositories again.' in retried


def test_a_history_folder_goes_from_one_machine_to_the_next(tmp_path, run):
    scan = "scan", tmp_path / "shop", "--format", "html", "--history", tmp_path / "history"
    lock(tmp_path / "shop", "a")
    assert since_the_last_run(run(*scan, state="first")) == "This is the first run."
    lock(tmp_path / "shop", "a", "b")
    done = run(*scan, state="second")
    assert (done.returncode, since_the_last_run(done)) == (1, "1 new 0 gone")


def test_a_real_fix_reaches_the_page_and_the_csv_with_what_blocks_it(tmp_path):
    with new_world(tmp_path) as world:
        fix = "fix", one_breaks_both(world)[0], "--advisories", world.advisories, "--format"
        env = {"XDG_STATE_HOME": str(tmp_path / "state")}
        page, table = (codegenie(*fix, form, env=env).stdout for form in ("html", "csv"))
    rows = [(r["package"], r["status"], r["blocker"]) for r in csv.DictReader(table.split("\n"))]
    assert rows == [("bad", "blocked", "bad"), ("good", "fixed", "")]
    assert ">Merge 1 branch<" in page
    assert ">Upgrade bad to 1.0.1 by hand<" in page
