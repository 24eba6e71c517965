"""`scan`'s formats and `fix --pr`, through the command line."""

import json

import pytest

from forges import SLUG, TOKEN, hosting
from osv import record, write_zip
from projects import javascript_project, locked
from support import codegenie


@pytest.fixture
def advisories(repo, tmp_path):
    manifest = {"name": "app", "scripts": {"test": "node --test"}, "dependencies": {"ms": "2.1.2"}}
    repo.commit(javascript_project() | locked({"package.json": manifest}))
    return write_zip(tmp_path / "osv.zip", record("GHSA-aaaa-bbbb-cccc", "ms", "2.1.3"))


def test_under_actions_a_scan_gives_sarif_annotations_and_a_summary(repo, advisories, tmp_path):
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    done = codegenie("scan", repo.path, "--advisories", advisories, "--format", "sarif", env=env)
    [result] = json.loads(done.stdout)["runs"][0]["results"]
    assert (done.returncode, result["ruleId"]) == (1, "GHSA-aaaa-bbbb-cccc")
    assert "::error file=package-lock.json,line=" in done.stderr
    assert (tmp_path / "summary").read_text().startswith("## ❌ 1 finding in 1 package")


def test_fix_opens_a_pull_request_once(repo, advisories):
    command = ("fix", repo.path, "--advisories", advisories, "--pr")
    with hosting(repo) as github:
        first = codegenie(*command, "--format", "json", env=github.env)
        second = codegenie(*command, env=github.env)
    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    [pull] = github.pulls
    url = f"https://github.example.invalid/{SLUG}/pull/1"
    opened = {"number": 1, "url": url, "action": "opened"}
    assert json.loads(first.stdout)["pull_request"] == opened
    assert f"Pull request unchanged: {url}" in second.stdout
    assert "GHSA-aaaa-bbbb-cccc" in pull["body"]
    assert '"2.1.3"' in github.git("show", "codegenie/fix:package.json")
    logs = [path.read_text() for path in repo.path.glob(".codegenie/logs/*/*") if path.is_file()]
    assert TOKEN not in "".join([first.stdout, first.stderr, second.stdout, second.stderr, *logs])


def test_fix_closes_its_pull_request_once_the_target_has_the_upgrade(repo, advisories):
    command = ("fix", repo.path, "--advisories", advisories, "--pr")
    with hosting(repo) as github:
        codegenie(*command, env=github.env)
        codegenie(*command, "--package=other", env=github.env)
        assert github.pulls[0]["state"] == "open"
        repo.git("cherry-pick", "-x", "main..codegenie/fix")
        repo.git("push", "origin", "main")
        done = codegenie(*command, env=github.env)
    assert (done.returncode, github.pulls[0]["state"]) == (0, "closed"), done.stdout + done.stderr
    assert "Pull request closed: " in done.stdout


def test_a_missing_token_is_reported_before_any_work(repo, advisories):
    with hosting(repo) as github:
        env = github.env | {"GITHUB_TOKEN": "", "GH_TOKEN": ""}
        done = codegenie("fix", repo.path, "--advisories", advisories, "--pr", env=env)
    assert (done.returncode, "needs a GitHub token" in done.stderr) == (2, True)
    assert not (repo.path / ".codegenie").exists()
