import pytest

from codegenie import cache


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CODEGENIE_CACHE_LIMIT_MB", "1")


def entry(key):
    return cache.cached_folder("g", key, lambda folder: (folder / "f").write_bytes(b"0" * 600_000))


def test_the_oldest_entry_goes_when_the_limit_is_passed_but_never_one_in_use():
    with entry("used") as used:
        with entry("old") as old:
            pass
        with entry("new") as new:
            assert (used.exists(), old.exists(), new.exists()) == (True, False, True)
            cache.clear()
            assert used.exists()
    cache.clear()
    assert sum(cache.usage().values()) == 0


def test_a_fill_that_fails_leaves_no_entry():
    with pytest.raises(ZeroDivisionError), cache.cached_folder("g", "k", lambda _: 1 / 0):
        pass
    with entry("k") as folder:
        assert (folder / "f").exists()


def test_the_scratch_folder_of_a_killed_run_goes_and_that_of_a_live_one_stays():
    with cache.scratch_folder() as live:
        dead = live.with_name("dead")
        (dead / "locked").mkdir(parents=True, mode=0o000)
        with cache.scratch_folder():
            assert (live.exists(), dead.exists()) == (True, False)


def test_projects_are_never_built_under_a_hidden_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / ".cache"))
    with cache.work_folder() as folder:
        assert ("/." in str(folder), folder.stat().st_mode & 0o777) == (False, 0o700)
    assert not folder.exists()


def test_a_download_store_counts_towards_the_limit_and_stays_while_in_use():
    with cache.download_store("pnpm") as store:
        (store / "f").write_bytes(b"0" * 600_000)
    with cache.download_store("pnpm"), entry("k"):
        cache.clear()
        assert (store / "f").exists()
    with entry("newer"):
        assert not store.exists()


def test_a_killed_runs_trees_are_shown_and_cleared_outside_the_cache_too(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_work_parent", lambda: tmp_path / "elsewhere")
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / ".cache"))
    dead = tmp_path / "elsewhere/dead"
    dead.mkdir(parents=True)
    (dead / "f").write_bytes(b"123")
    assert cache.usage() == {"scratch": 3}
    cache.clear()
    assert not dead.exists()
