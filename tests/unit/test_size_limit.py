"""One limit for the cache's entries, the stores, `projects` and a fleet's clones."""

import json
import os

import pytest
from filelock import FileLock

from codegenie import cache
from codegenie.cache import eviction, projects
from codegenie.cache.clones import clones_folder
from codegenie.fleet.clones import clone_or_update
from codegenie.fleet.keeping import account_for, note_pushed
from fleets import stored_outcome
from support import Repo, codegenie

BRANCH = "codegenie/fix"


@pytest.fixture(autouse=True)
def _empty(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("CODEGENIE_CACHE_LIMIT_MB", "1")


@pytest.fixture
def squeeze(monkeypatch):
    def run():
        with monkeypatch.context() as patch:
            patch.setenv("CODEGENIE_CACHE_LIMIT_MB", "0")
            (cache.cache_dir() / ".tally").unlink(missing_ok=True)
            eviction.evict_oldest()

    return run


def add(key, size):
    with cache.cached_folder("g", key, lambda new: (new / "f").write_bytes(b"0" * size)) as folder:
        return folder


def fixed_clone(repo, size=1):
    """As `fleet fix --push` leaves it."""
    repo.commit({"a": "1" * size, ".gitignore": ".env\n"})
    clones_folder().mkdir(parents=True)
    clone_or_update(repo.path.as_uri(), folder := clones_folder() / "app")
    clone = Repo(folder).write({".codegenie/.gitignore": "*\n", ".codegenie/logs/1/tests.log": ""})
    clone.git("branch", BRANCH, commit := loose_commit(clone, "Upgrade"))
    outcome = stored_outcome("fix")
    outcome.result.commit, outcome.branch_at.pushed = commit, True
    note_pushed(folder, outcome)
    return clone


def loose_commit(clone, message):
    return clone.git("commit-tree", "-p", "HEAD", "-m", message, "HEAD^{tree}")


WORK = {
    "a branch that is not pushed": lambda c: c.git("branch", "-f", BRANCH, loose_commit(c, "New")),
    "an edit": lambda c: c.write({"a": "mine"}),
    "a new file": lambda c: c.write({"notes/b": "mine"}),
    "an ignored file": lambda c: c.write({".env": "mine"}),
    "a stash": lambda c: c.write({"a": "mine"}).git("stash"),
    "a detached commit": lambda c: c.git("checkout", loose_commit(c, "Mine")),
    "a work tree": lambda c: c.git("worktree", "add", str(c.path.parents[1] / "tree")),
    "a git at work": lambda c: (c.path / ".git/index.lock").touch(),
    "accepted errors": lambda c: c.write({".codegenie/typecheck/b.json": '{"accepted": [1]}'}),
}


@pytest.mark.parametrize("work", WORK)
def test_a_clone_stays_with_work_that_only_it_has(repo, squeeze, work):
    clone = fixed_clone(repo)
    account_for(clone.path)
    WORK[work](clone)
    for _ in ("done since the last run", "found by a run"):
        squeeze()
        assert clone.path.exists()
        account_for(clone.path)


def test_a_pushed_clone_goes_once_it_is_known_and_no_run_has_it(repo, squeeze):
    clone = fixed_clone(repo).path
    squeeze()
    account_for(clone)
    with FileLock(clone.with_name(".app.lock")):
        squeeze()
    assert clone.exists()
    squeeze()
    assert not any(path.is_dir() for path in clones_folder().iterdir())


def test_clones_and_entries_go_in_the_order_of_their_last_use(repo):
    old, clone = add("old", 400_000), fixed_clone(repo, 400_000).path
    eviction.evict_oldest(account_for(clone))
    new = add("new", 400_000)
    assert (old.exists(), clone.exists()) == (False, True)
    add("newer", 400_000)
    assert (clone.exists(), new.exists()) == (False, True)


def test_clones_that_must_stay_are_shown_and_leave_the_cache_half_its_room(repo):
    clone = fixed_clone(repo, 2_000_000).write({"b": "mine"}).path
    eviction.evict_oldest(account_for(clone))
    old, new = add("old", 300_000), add("new", 300_000)
    add("small", 1)
    assert (old.exists(), new.exists()) == (False, True)
    shown = json.loads(codegenie("cache", "clear", "--format=json").stdout)
    assert shown["clones"]["bytes"] == shown["clones"]["bytes_that_stay"] > 2_000_000
    assert (shown["limit_bytes"], clone.exists()) == (2**20, True)


def test_a_projects_logs_go_when_no_run_has_them_and_accepted_errors_never(squeeze):
    logs, kept = (projects.project_folder("a", name) for name in ("logs", "typecheck"))
    plain = projects.project_folder("b", "typecheck")
    (logs / "tests.log").write_text("ok")
    (kept / "baseline-1.json").write_text('{"accepted": [1]}')
    (plain / "baseline-1.json").write_text('{"accepted": []}')
    squeeze()
    assert logs.exists()
    for folder in (logs, kept, plain):
        projects._held.pop(folder).close()
    squeeze()
    assert (logs.exists(), plain.parent.exists()) == (False, False)
    cache.clear()
    assert os.listdir(kept) == ["baseline-1.json"]


def test_a_store_that_has_outgrown_half_the_limit_goes_before_older_entries():
    old = add("old", 300_000)
    for number in range(2):
        with cache.download_store("pnpm") as store:
            (store / str(number)).write_bytes(b"0" * 400_000)
    assert (old.exists(), store.exists()) == (True, False)


def test_the_entries_are_counted_only_when_the_limit_may_have_been_passed(monkeypatch):
    counts, count = [], eviction._count_and_evict
    monkeypatch.setattr(eviction, "_count_and_evict", lambda n: counts.append(n) or count(n))
    for number in range(200):
        cache.store_bytes("g", str(number), b"0" * 10_000)
    assert 1 < len(counts) < 15
    assert 900_000 < cache.usage()["g"] < 2**20 + 10_000
