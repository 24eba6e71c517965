"""A fleet that runs again: what is reused, what is retried, and what is learned."""

import json
import shutil
import time
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest

import osv
import ranked
from codegenie import CodegenieError
from codegenie.fleet import attempts, local
from codegenie.fleet.discovery import Selection, listing_of
from codegenie.fleet.journal import open_journal
from codegenie.fleet.last_run import LastRun
from codegenie.fleet.listing import parse_list
from codegenie.fleet.plan import FleetPlan, Task
from codegenie.fleet.reuse import memory
from codegenie.fleet.work import RunData, perform
from codegenie.report.as_csv import csv_lines
from codegenie.report.documents import to_json
from codegenie.report.documents.fleet import RepositoryDocument
from codegenie.report.standing import standing
from codegenie.scan import ignores
from codegenie.text import ignore
from fleets import (
    assert_learned,
    bare_remote,
    fleet,
    one_breaks_both,
    stored_outcome,
    vulnerable_copies,
    write_list,
)
from forges import SLUG, GitHub, hosting, serving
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


def finish(listing, data, **flags):
    plan = FleetPlan(action="scan", timeout_s=300, advisories=str(data), **flags)
    last = LastRun.of(plan, "-", listing)
    with open_journal("key", listing, ignore) as journal:
        journal.keep(last.outcomes())
        for position in journal.missing():
            journal.add(position, stored_outcome("scan"))
        last.replace_with(journal)
    return plan


def test_retry_says_how_old_its_results_are_and_keeps_none_past_30_days(
    tmp_path, data, monkeypatch
):
    listing, day = parse_list("a\nb", tmp_path), 24 * 3600
    for now, retry in ((day, False), (25 * day, True)):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        plan = finish(listing, data, retry=retry)
    (note,) = LastRun.of(plan, "-", listing).notes
    assert "did not check 2 of 2 repositories again. Their results go back to 1970-01-02" in note
    monkeypatch.setattr(time, "time", lambda: 32 * day)
    with pytest.raises(CodegenieError, match="no finished run"):
        LastRun.of(plan, "-", listing)


def test_retry_takes_no_result_from_a_run_that_has_finished_meanwhile(tmp_path, data):
    listing = parse_list("a\nb", tmp_path)
    last = LastRun.of(replace(finish(listing, data), retry=True), "-", listing)
    finish(parse_list("b\na", tmp_path), data)
    with pytest.raises(CodegenieError, match="just finished"):
        list(last.outcomes())


@pytest.mark.parametrize(("cores", "listed", "share"), [(9, 5, "3"), (2, 5, "1"), (9, 1, "9")])
def test_each_job_gets_its_share_of_the_cores(tmp_path, monkeypatch, cores, listed, share):
    given = set()

    def instead_of_a_worker(argv, env, **_):
        given.add(env["CODEGENIE_CORES"])
        raise CodegenieError("Not started.")

    monkeypatch.setenv("CODEGENIE_CORES", str(cores))
    monkeypatch.setattr("codegenie.fleet.process.run", instead_of_a_worker)
    listing = parse_list("\n".join(map(str, range(listed))), tmp_path)
    plan = FleetPlan(action="scan", timeout_s=60)
    with open_journal("key", listing, ignore) as journal, pytest.raises(CodegenieError):
        local._work_through(journal, "key", plan, listing, jobs=3)
    assert given == {share}


def test_min_confidence_holds_in_a_fleet_and_no_weaker_result_is_reused_for_it(tmp_path):
    with new_world(tmp_path) as world:
        (repo,) = vulnerable_copies(world, 1, {"test.js": ""})
        command = "fix", write_list(tmp_path, repo), "--advisories", world.advisories
        assert fleet(*command)[0] == 0
        code, (strict,) = fleet(*command, "--min-confidence", "high")
    reasons = [left["reason"] for left in strict["result"]["remaining"]]
    assert (code, reasons, strict["result"]["branch"]) == (3, ["low_confidence"], None)


def test_a_repository_that_leaves_parts_out_is_not_simply_clean(repo, data):
    repo.commit(locking("2.0.0") | locking("1.0.0", "api/"))
    repo.write({"codegenie.toml": "[scan]\nexclude = ['api']\n", ".gitmodules": ""})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'a' * 40},lib")
    reported = RepositoryDocument("app", 0, run(repo.path, data).result, None)
    assert standing(reported) == ("clean", "some folders were left out")
    assert [line.split(",")[1] for line in csv_lines([reported])][1:] == ["not_scanned"] * 2


def test_a_discovered_repository_with_no_project_is_not_cloned_until_it_changes(
    repo, tmp_path, data, monkeypatch
):
    repo.commit({"README.md": "Words"})
    plan = FleetPlan(action="scan", timeout_s=60, advisories=str(data))
    with serving(GitHub, tmp_path / "hosted", monkeypatch) as github, RunData(plan) as shared:
        github.add("acme/docs", repo.path)
        task = Task("run", plan, *listing_of("github:acme", Selection(), ignore).targets)
        assert perform(task, "", shared).no_project
        with monkeypatch.context() as patch:
            patch.delattr("codegenie.fleet.clones.clone")
            assert perform(task, "", shared).no_project
        repo.commit(locking("1.0.0"))
        repo.git("push", str(github.remotes["acme/docs"]), "main")
        assert perform(task, "", shared).exit_code == 1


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
