"""A fleet's clones, and the logins and tokens that it takes to make them."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

import osv
from codegenie import CodegenieError
from codegenie.fleet.clones import clone_or_update, lasting_clone, passing_clone, remote_tips
from codegenie.fleet.discovery import Selection, listing_of
from codegenie.fleet.git_locks import locked_index
from codegenie.fleet.listing import parse_list
from codegenie.git.command import Git
from codegenie_node.project.variables import expanded
from fleets import fleet, started, temporal_server, vulnerable_copies, wait_for, write_list
from forges import TOKEN, GitHub, GitLab, serving
from mistyped import HALVES, shows_a_password
from npm_files import project, release
from support import Repo, codegenie
from upgrades import BRANCH, new_world


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def github(tmp_path, monkeypatch):
    with serving(GitHub, tmp_path / "hosted", monkeypatch) as server:
        yield server


def everything_in(folder):
    paths = list(folder.rglob("*"))
    return f"{paths} {[path.read_bytes() for path in paths if path.is_file()]}"


def test_a_login_reaches_no_file_and_no_command_line(github, repo, tmp_path, state, monkeypatch):
    repo.commit({"a": "1", "package.json": "{}"})
    url = github.add("acme/app", repo.path).replace("//", f"//me:{TOKEN}@")
    (state / "own").mkdir(parents=True)
    (state / "own/config").write_text(f"[credential]\nhelper = store --file {state}/own/stored\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(state / "own/config"))
    monkeypatch.setenv("GIT_TRACE", str(state / "own/commands"))
    discovered, listed = (
        listing_of("github:acme", Selection(), print),
        parse_list(f"{url}.git", state),
    )
    for listing in (discovered, listed):
        with lasting_clone(listing.targets[0], listing.logins.get(0, "")) as folder:
            assert (folder / "a").exists()
            assert "git-remote-http" in (state / "own/commands").read_text()
            assert TOKEN not in everything_in(state)
            assert "CODEGENIE_GIT_PASSWORD" not in os.environ


def test_git_gives_the_token_to_no_other_server(github, tmp_path):
    with serving(GitHub, tmp_path) as other:
        github.add("acme/elsewhere", url=f"{other.url}/acme/elsewhere.git")
        github.add("acme/moved")
        github.moved_to = other.url
        for target in listing_of("github:acme", Selection(), print).targets:
            with pytest.raises(CodegenieError, match="Username"):
                remote_tips(target, "")
    assert [login for _, _, login in other.calls] == [None, None]


def test_a_discovered_project_cannot_name_the_token_in_its_settings(github, repo, monkeypatch):
    monkeypatch.setenv("TEMPORAL_API_KEY", "key")
    repo.commit({"package.json": "{}"})
    github.add("acme/app", repo.path)
    (target,) = listing_of("github:acme", Selection(), print).targets
    for clone in (passing_clone(target, "", shallow=True), lasting_clone(target, "")):
        assert expanded("${GITHUB_TOKEN}") == TOKEN
        with clone:
            assert (expanded("${GITHUB_TOKEN}"), expanded("${TEMPORAL_API_KEY}")) == (None, None)
            assert remote_tips(target, "")["base_name"] == "main"


def test_a_discovered_repository_with_no_project_is_counted_and_is_no_error(github, tmp_path):
    app = project({"a": "1.0.0"}, {"a": release("a", "1.0.0")})
    for name, files in {
        "docs": {"README.md": "Words"},
        "nested": {f"web/{path}": text for path, text in app.items()},
        "odd": {"web/yarn.lock": "?"},
    }.items():
        (source := Repo(tmp_path / name)).commit(files)
        github.add(f"acme/{name}", source.path)
    data = osv.write_zip(tmp_path / "a.zip", osv.record("GHSA-1", "a", "2.0.0"))
    flags = ["--advisories", data, "--format=json", "--jobs=1"]
    report = json.loads(codegenie("fleet", "scan", "github:acme", *flags).stdout)
    codes = {e["repository"].rpartition("/")[2]: e["exit_code"] for e in report["repositories"]}
    assert (codes, report["left_out"]) == ({"nested": 1, "odd": 2}, {"no_project": 1})


def test_a_url_gives_its_branch_and_its_subfolder(repo, tmp_path):
    repo.commit({"api/a": "main"})
    repo.git("tag", "v1")
    repo.git("switch", "--create", "release/2")
    (repo.path / "out").symlink_to(tmp_path)
    tip = repo.commit({"api/a": "release"})
    repo.git("switch", "main")
    parts = ("#release/2:api", "#v1", "#:missing", "#release/2:out")
    good, *bad = parse_list(
        "\n".join(repo.path.as_uri() + part for part in parts), tmp_path
    ).targets
    assert remote_tips(good, "", "absent") == {"base": tip, "base_name": "release/2"}
    with lasting_clone(good, "") as folder:
        assert (folder / "a").read_text() == "release"
        Repo(folder.parent).git("branch", BRANCH)
    repo.git("branch", "--force", "release/2", repo.commit({"api/a": "newer"}))
    with lasting_clone(good, "") as folder:
        assert (folder / "a").read_text() == "newer"
    for target, message in zip(bad, ("no branch", "no subfolder", "no subfolder"), strict=True):
        with pytest.raises(CodegenieError, match=message), passing_clone(target, "", shallow=True):
            pass


def test_no_report_or_state_file_shows_a_mistyped_password(repo, tmp_path, state):
    repo.commit(project({"a": "1.0.0"}, {"a": release("a", "1.0.0")}))
    word, host = "".join(HALVES), "git.example.invalid"
    lines = [f"https//bob:{word}@{host}/a", f"https://bob:{HALVES[0]}", HALVES[1], f"@{host}/a"]
    lines += [f"{repo.path.as_uri()}#{word}", f"{repo.path.as_uri()}#main:{word}"]
    data = osv.write_zip(tmp_path / "a.zip", osv.record("GHSA-1", "a", "2.0.0"))
    done = codegenie("fleet", "fix", write_list(tmp_path, *lines), "--advisories", data, "--jobs=1")
    assert (done.returncode, "line 3" in done.stdout, "(line 6)" in done.stdout) == (2, True, True)
    assert not shows_a_password(done.stdout + done.stderr + everything_in(state))


def test_what_git_says_of_a_url_that_failed_repeats_no_part_that_may_be_a_password(
    github, tmp_path, monkeypatch
):
    (tmp_path / "ssh").write_text('#!/bin/sh\necho "Permission denied: $*" >&2\nexit 255\n')
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(tmp_path / "ssh"))
    word = "-".join(HALVES)
    lines = [f"{github.url}/a;{word}", f"bob:{word}", f"{word}@git.example.invalid:a {word}"]
    for target in parse_list("\n".join(f'"{line}"' for line in lines), tmp_path).targets:
        with pytest.raises(CodegenieError, match=r"fatal: .*\*{3}|Permission denied") as caught:
            remote_tips(target, "")
        assert not shows_a_password(f"{target.shown(reached=False)} {caught.value}")


@pytest.fixture
def kept(repo, tmp_path):
    """A clone that is one commit behind."""
    repo.commit({"a": "1"})
    clone_or_update(repo.path.as_uri(), tmp_path / "clone")
    repo.commit({"a": "2"})
    return tmp_path / "clone"


def killed_while_updating(folder):
    if not (child := os.fork()):
        with locked_index(Git(folder), folder / ".git") as git:
            Path(f"{git.env['GIT_INDEX_FILE']}.lock").touch()
            os._exit(0)
    os.waitpid(child, 0)


def test_the_locks_that_a_killed_run_has_left_are_removed(repo, kept):
    killed_while_updating(kept)
    assert (kept / ".git/index.lock").exists()
    clone_or_update(repo.path.as_uri(), kept)
    assert ((kept / "a").read_text(), Repo(kept).git("status", "--porcelain")) == ("2", "")
    assert not list(kept.rglob("*.lock"))


def test_the_lock_of_a_live_git_is_reported_and_kept(repo, kept):
    lock = kept / ".git/refs/heads/mine.lock"
    argv = ["git", "update-ref", "--stdin"]
    with subprocess.Popen(argv, cwd=kept, stdin=subprocess.PIPE, text=True) as git:
        print("start\ncreate refs/heads/mine HEAD\nprepare", file=git.stdin, flush=True)
        wait_for(lock.exists)
        with pytest.raises(CodegenieError, match=r"mine\.lock exists"):
            clone_or_update(repo.path.as_uri(), kept)
        git.communicate("commit\n")
    assert git.returncode == 0


def test_a_persons_index_lock_is_not_taken_for_that_of_a_killed_run(repo, kept):
    killed_while_updating(kept)
    (kept / ".git/index.lock").unlink()
    (kept / ".git/index.lock").touch()
    with pytest.raises(CodegenieError, match=r"index\.lock exists"):
        clone_or_update(repo.path.as_uri(), kept)
    assert (kept / ".git/index.lock").exists()


def workers(stack, folder, env):
    """The flags for a Temporal server with one worker."""
    if not shutil.which("temporal"):
        pytest.skip("the `temporal` command is not on PATH; `make test` installs it")
    flags = ["--temporal", stack.enter_context(temporal_server(folder))]
    stack.enter_context(started(folder / "worker", "worker", *flags, env=os.environ | env))
    return flags


@pytest.mark.parametrize("where", ["here", "temporal"])
def test_a_private_group_gets_no_more_merge_requests_than_the_cap(tmp_path, state, where):
    spy = "if (JSON.stringify(process.env).includes('stand-in')) process.exit(1);"
    with new_world(tmp_path) as world, serving(GitLab, tmp_path / "hosted") as gitlab:
        (source,) = vulnerable_copies(world, 1, {"test.js": spy})
        for slug in ("acme/a", "acme/web/b"):
            gitlab.add(slug, source)
        flags = ["--advisories", world.advisories, "--pr", "--max-prs", "1"]
        with ExitStack() as stack:
            flags += workers(stack, tmp_path, gitlab.env) if where == "temporal" else []
            code, (first, second) = fleet("fix", "gitlab:acme", *flags, env=gitlab.env)
    assert (code, [pull["slug"] for pull in gitlab.pulls]) == (0, ["acme/a"]), (first, second)
    assert (first["result"]["pull_request"]["action"], second["pull_request_held"]) == (
        "opened",
        True,
    )
    assert gitlab.git("rev-parse", BRANCH, slug="acme/web/b") == second["result"]["commit"]
    assert TOKEN not in everything_in(state)
