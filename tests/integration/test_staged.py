"""`verify --staged`, alone and under the real pre-commit."""

import os
import subprocess
import sys

import pytest
import yaml

from codegenie import CodegenieError
from codegenie.git import open_repository
from projects import javascript_project
from support import ROOT, codegenie

UNLOCKED = {"package.json": {"name": "app", "dependencies": {"unlocked": "1.0.0"}}}


def test_only_what_is_staged_counts_and_nothing_is_written(repo):
    repo.commit({"a": "base", "gone": "base"})
    repo.write({"a": "staged", "gone": None}).git("add", "--all")
    repo.write({"a": "unstaged", "untracked": "", "intended": ""}).git("add", "-N", "intended")
    files = {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}
    with open_repository(repo.path) as repository:
        staged = repository.staged()
        assert (staged.paths, staged.text("a")) == (("a",), "staged")
    assert files == {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}


def test_conflicts_are_refused(repo):
    repo.commit({"a": "0"})
    other = repo.commit({"a": "1"})
    repo.commit({"a": "2"})
    with pytest.raises(AssertionError):
        repo.git("revert", other)
    with open_repository(repo.path) as repository, pytest.raises(CodegenieError, match="conflicts"):
        repository.staged()


def test_staged_and_head_exclude_each_other():
    done = codegenie("verify", "--staged", "--head", "HEAD")
    assert (done.returncode, "each name the patch" in done.stderr) == (2, True)


def test_pre_commit_stops_a_bad_commit_and_lets_a_good_one_through(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{os.environ['PATH']}")
    manifest = ROOT / ".pre-commit-hooks.yaml"
    subprocess.run(["pre-commit", "validate-manifest", manifest], check=True)
    # `system` runs the codegenie under test, where `python` would download another.
    hooks = [hook | {"language": "system"} for hook in yaml.safe_load(manifest.read_text())]
    config = {"repos": [{"repo": "local", "hooks": hooks}]}
    repo.commit(javascript_project() | {".pre-commit-config.yaml": config})
    subprocess.run(["pre-commit", "install"], cwd=repo.path, check=True, capture_output=True)

    repo.write(UNLOCKED)
    with pytest.raises(AssertionError, match="lockfile_policy failed"):
        repo.git("commit", "--all", "--message", "Bad")
    repo.write({"index.js": "exports.double = (n) => n + n;\n"}).git("add", "index.js")
    repo.write({"test/untracked.test.js": "throw new Error();\n"})
    repo.git("commit", "--message", "Good")
    assert repo.git("log", "-1", "--format=%s") == "Good"
