"""A fleet that runs again: what is reused, what is retried, and what is learned."""

import json
import shutil
import time
from datetime import date, timedelta
from pathlib import Path

import pytest

import osv
import ranked
from codegenie.fleet import attempts, local
from codegenie.fleet.last_run import LastRun
from codegenie.fleet.listing import parse_list
from codegenie.fleet.plan import FleetPlan, Task
from codegenie.fleet.reuse import memory
from codegenie.fleet.work import RunData, perform
from codegenie.report.documents import to_json
from codegenie.scan import ignores
from codegenie.text import ignore
from fleets import (
    assert_learned,
    bare_remote,
    fleet,
    one_breaks_both,
    vulnerable_copies,
    write_list,
)
from forges import SLUG, hosting
from npm_files import project, release
from support import Repo, codegenie
from upgrades import BRANCH, new_world

IGNORE = '[[scan.ignore]]\nadvisory = "GHSA-1"\nreason = "Unused."\nexpires = {}\n'


@pytest.fixture(autouse=True)
def _state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def data(tmp_path):
    return osv.write_zip(tmp_path / "a.zip", osv.record("GHSA-1", "a", "2.0.0"))


def locking(version, folder=""):
    files = project({"a": version}, {"a": release("a", version)})
    return {folder + name: content for name, content in files.items()}


def run(line, data, action="scan", **flags):
    """One repository, as a worker process does it."""
    time.sleep(0.025)  # a file that has only just been written might be written again unseen
    source = data and str(data)
    plan = FleetPlan(action=action, timeout_s=60, advisories=source, branch=BRANCH, **flags)
    (target,) = parse_list(str(line), Path("/")).targets
    with RunData(plan) as shared:
        return perform(Task("run", plan, target), "", shared)


def report(outcome):
    return outcome.exit_code, to_json(outcome.result)


def travel(monkeypatch, days):
    today = date.today() + timedelta(days)
    later = type("Later", (date,), {"today": staticmethod(lambda: today)})
    for module in (memory, ignores):
        monkeypatch.setattr(module, "date", later)


CHANGES = {
    "an uncommitted lockfile": lambda repo: repo.write(locking("1.0.1")),
    "a new project": lambda repo: repo.write(locking("1.0.0", "empty/")),
    "a deleted project": lambda repo: shutil.rmtree(repo.path / "sub"),
    "new settings": lambda repo: repo.write({"codegenie.toml": IGNORE.format("2999-01-01")}),
    "an edited .gitignore": lambda repo: repo.write({".gitignore": ""}),
    "a private exclusion": lambda repo: repo.write({".git/info/exclude": "other/\n"}),
    "a file added by force": lambda repo: repo.git("add", "--force", "out"),
    "the user's exclusions": lambda repo: repo.write({"../config/git/ignore": "other/\n"}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_folders_scan_is_reused_until_it_would_differ(tmp_path, data, monkeypatch, change):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    repo = Repo(tmp_path / "app")
    repo.commit(locking("1.0.0") | locking("1.1.0", "sub/") | {".gitignore": "out/\n"})
    repo.write(locking("1.2.0", "out/") | locking("1.3.0", "other/"))
    (repo.path / "empty").mkdir()
    first, second = run(repo.path, data), run(repo.path, data)
    assert (first.reused, second.reused, report(second)) == (False, True, report(first))
    CHANGES[change](repo)
    assert report(run(repo.path, data)) == report(run(repo.path, data, restart=True))
    assert report(run(repo.path, data)) != report(first)


def test_a_file_that_is_read_through_a_link_is_watched_too(repo, data):
    files = locking("1.0.0")
    repo.write({"app/package.json": files["package.json"], "lock": files["package-lock.json"]})
    (repo.path / "app/package-lock.json").symlink_to("../lock")
    assert [run(repo.path / "app", data).reused for _ in "12"] == [False, True]
    repo.write({"lock": "{"})
    assert run(repo.path / "app", data).exit_code == 2


def test_a_scan_is_not_reused_with_other_flags_data_or_code(repo, data, monkeypatch):
    repo.write(locking("1.0.0"))
    run(repo.path, data)
    assert run(repo.path, data, severity="critical").exit_code == 0
    assert not run(repo.path, data, settings=("scan.exclude=['x']",)).reused
    assert run(repo.path, data).reused
    osv.write_zip(data, osv.record("GHSA-1", "a", "1.0.0"))
    assert run(repo.path, data).exit_code == 0
    monkeypatch.setattr(memory, "_code", lambda: "a later release")
    assert not run(repo.path, data).reused


def test_new_data_costs_a_scan_only_if_it_says_something_new_of_the_project(repo, monkeypatch):
    repo.write(locking("1.0.0") | {"codegenie.toml": IGNORE.format("2999-01-01")})
    monkeypatch.setattr("codegenie.fleet.work._JUST_REFRESHED_HOURS", 0)
    with osv.serving(osv.record("GHSA-0", "a", "2.0.0")) as export:
        monkeypatch.setenv("CODEGENIE_OSV_URL", export.url)
        run(repo.path, None)
        for record, reused in [
            (osv.record("GHSA-2", "other"), True),
            (osv.record("GHSA-3", "a", "0.9.0"), True),
            (osv.record("GHSA-1", "other"), False),  # which the note on the ignore speaks of
            (osv.record("GHSA-4", "a"), False),
            (osv.record("GHSA-4", "a", "1.0.1", modified="2024-01-02T00:00:00Z"), False),
        ]:
            export.records = [*(r for r in export.records if r["id"] != record["id"]), record]
            now = run(repo.path, None, refresh_hours=0)
            assert now.reused == reused
            assert report(now) == report(run(repo.path, None, restart=True, refresh_hours=9))


def test_a_reused_scan_has_todays_scores_and_a_filter_or_vex_redoes_it(repo, tmp_path):
    repo.write(ranked.FILES)
    files = {"epss": ranked.EPSS, "kev": ranked.KEV, "vex": ranked.vex(ranked.statement())}
    folder, data = Repo(tmp_path / "data").write(files), ranked.advisories(tmp_path)
    flags = {name: str(folder.path / name) for name in files} | {"vex": (f"{folder.path}/vex",)}

    def reused(**more):
        now = run(repo.path, data, **flags | more)
        assert report(now) == report(run(repo.path, data, restart=True, **flags | more))
        return now.reused

    assert (reused(), reused(min_epss=0.1)) == (False, False)
    folder.write({"epss": ranked.EPSS.replace("0.5,", "0.05,").replace("0.002", "0.3")})
    folder.write({"kev": ranked.KEV.replace("0003", "0001")})
    assert (reused(), reused(min_epss=0.1)) == (True, False)
    folder.write({"vex": ranked.vex(ranked.statement(status="affected"))})
    assert not reused()
    repo.write({"index.js": ""})
    assert not reused()


def test_an_ignore_is_not_reused_past_its_last_day(repo, data, monkeypatch):
    repo.write(locking("1.0.0") | {"codegenie.toml": IGNORE.format(date.today() + timedelta(1))})
    assert run(repo.path, data).exit_code == 0
    travel(monkeypatch, 1)
    assert run(repo.path, data).reused
    travel(monkeypatch, 2)
    assert run(repo.path, data).exit_code == 1


def test_what_could_not_be_checked_is_not_reused(repo, data):
    repo.write(locking("1.0.0") | locking("1.0.0", "sub/") | {"sub/package-lock.json": "{"})
    outcomes = [run(repo.path, data) for _ in "12"]
    assert [(len(one.result.unchecked), one.reused) for one in outcomes] == [(1, False)] * 2


def test_a_project_with_no_lockfile_is_not_reused(tmp_path):
    with new_world(tmp_path) as world:
        world.publish("leaf@1.0.0")
        world.advise("other", "1.0.0")
        world.write({"leaf": "^1.0.0"})
        world.repo.commit()
        data = world.advisories
        for action in ("scan", "fix"):
            outcomes = [run(world.repo.path, data, action) for _ in "12"]
            assert [(one.exit_code, one.reused) for one in outcomes] == [(0, False)] * 2


def test_a_url_is_asked_for_its_commit_and_not_cloned_again(repo, data, monkeypatch):
    repo.commit(locking("1.0.0"))
    url, first = repo.path.as_uri(), run(repo.path.as_uri(), data)
    with monkeypatch.context() as patch:
        patch.delattr("codegenie.fleet.clones.clone")
        assert report(run(url, data)) == report(first)
    repo.commit(locking("2.0.0"))
    assert run(url, data).exit_code == 0
    shutil.rmtree(repo.path)
    assert run(url, data).exit_code == 2


def test_a_fix_is_reused_while_its_base_and_its_branch_stay(tmp_path):
    with new_world(tmp_path) as world:
        repo, data = Repo(vulnerable_copies(world, 1)[0]), world.advisories
        first = run(repo.path, data, "fix")
        world.asked.clear()
        second = run(repo.path, data, "fix")
        assert (first.result.changed, second.reused, world.asked) == (True, True, [])
        assert report(second) == report(run(repo.path, data, "fix", restart=True))
        repo.write({"notes": "uncommitted"})
        assert "uncommitted" in run(repo.path, data, "fix").result.notes[0]
        repo.write({"notes": None}).git("merge", BRANCH)
        assert run(repo.path, data, "fix").result.fixed == []
        repo.git("reset", "--hard", first.result.base)
        run(repo.path, data, "fix")
        repo.git("branch", "-D", BRANCH)
        assert run(repo.path, data, "fix").result.commit == repo.git("rev-parse", BRANCH)


def test_a_fix_that_was_too_new_is_made_once_it_is_old_enough(tmp_path):
    with new_world(tmp_path) as world:
        repo, data = vulnerable_copies(world, 1)[0], world.advisories
        world.publish("leaf@1.0.1", age_days=0)
        assert run(repo, data, "fix", dry_run=True).result.remaining[0].reason == "too_new"
        world.publish("leaf@1.0.1")
        assert run(repo, data, "fix", dry_run=True).result.remaining[0].reason == "planned"


def test_a_pushed_fix_is_reused_without_its_clone_until_the_remote_loses_it(tmp_path, monkeypatch):
    with new_world(tmp_path) as world:
        remote, data = bare_remote(vulnerable_copies(world, 1)[0]), world.advisories
        shutil.rmtree(run(remote, data, "fix", push=True).branch_at.folder)
        assert run(remote, data, "fix", push=True).reused
        world.repo.git("--git-dir", str(remote), "branch", "-D", BRANCH)
        again = run(remote, data, "fix", push=True)
    assert world.repo.git("ls-remote", str(remote), BRANCH).startswith(again.result.commit)
    shown = json.loads(codegenie("cache", "--format=json").stdout)["clones"]
    assert shown["bytes"] > shown["bytes_that_stay"] == 0


def test_a_closed_pull_request_is_not_reported_as_open(tmp_path, monkeypatch):
    with new_world(tmp_path) as world:
        vulnerable_copies(world, 0)
        data = world.advisories
        with hosting(world.repo) as github:
            for name, value in (github.env | {"GH_TOKEN": "", "GITHUB_REPOSITORY": SLUG}).items():
                monkeypatch.setenv(name, value)
            first, second = (run(world.repo.path, data, "fix", pr=True) for _ in "12")
            actions = [outcome.result.pull_request.action for outcome in (first, second)]
            assert (actions, second.reused) == (["opened", "unchanged"], True)
            github.pulls[0]["state"] = "closed"
            assert not run(world.repo.path, data, "fix", pr=True).reused


def test_retry_redoes_what_failed_or_was_inconclusive_and_keeps_the_rest(tmp_path, data):
    done = Repo(tmp_path / "done").write(locking("1.0.0"))
    unsure = Repo(tmp_path / "unsure").write(locking("2.0.0") | locking("1.0.0", "sub/"))
    unsure.write({"sub/package-lock.json": "{"})
    command = ["scan", write_list(tmp_path, "typo", "done", "unsure"), "--advisories", data]
    refused = codegenie("fleet", *command, "--retry")
    assert (refused.returncode, "no finished run" in refused.stderr) == (2, True)
    _, before = fleet(*command)
    assert [one["exit_code"] for one in before] == [2, 1, 3]
    done.write(locking("2.0.0"))
    Repo(tmp_path / "new").write(locking("2.0.0"))
    write_list(tmp_path, "done", "unsure", "new")
    _, after = fleet(*command, "--retry", "--set", "scan.exclude=['sub']")
    assert ([one["exit_code"] for one in after], after[0]) == ([1, 0, 0], before[1])
    assert [one["exit_code"] for one in fleet(*command)[1]] == [0, 3, 0]


def test_a_failed_clone_gets_four_attempts_and_holds_up_no_other(tmp_path, data, monkeypatch):
    tried, perform = [], local.WorkerProcess.perform

    def noting(process, task, *more):
        tried.append(Path(task.target.name).name)
        if tried.count("late") == 2 and not (tmp_path / "late").exists():
            Repo(tmp_path / "late").commit(locking("1.0.0"))
        return perform(process, task, *more)

    monkeypatch.setattr(local.WorkerProcess, "perform", noting)
    monkeypatch.setattr(attempts, "FIRST_PAUSE_S", 0.05)
    listing = parse_list(f"{tmp_path.as_uri()}/late\nnone\n{tmp_path.as_uri()}/never", tmp_path)
    plan = FleetPlan(action="scan", timeout_s=300, advisories=str(data))
    last = LastRun.of(plan, "-", listing)
    with local.run_locally(plan, listing, last, jobs=1, say=ignore, count=ignore) as journal:
        assert [one.exit_code for one in journal] == [1, 2, 2]
    assert tried[:2] == ["late", "none"]
    assert [tried.count(name) for name in ("late", "none", "never")] == [2, 1, 4]


def test_an_upgrade_that_broke_one_repository_is_tried_apart_in_the_next(tmp_path):
    with new_world(tmp_path) as world:
        listed = write_list(tmp_path, *one_breaks_both(world))
        assert_learned(fleet("fix", listed, "--advisories", world.advisories, "--jobs", "1")[1])
