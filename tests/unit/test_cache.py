import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from codegenie import CodegenieError, cache
from codegenie.cache import seal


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
    monkeypatch.setattr(cache.folders, "work_parent", lambda: tmp_path / "elsewhere")
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / ".cache"))
    dead = tmp_path / "elsewhere/dead"
    dead.mkdir(parents=True)
    (dead / "f").write_bytes(b"123")
    assert cache.usage() == {"scratch": 3}
    cache.clear()
    assert not dead.exists()


def fill(folder):
    (folder / "package").mkdir()
    (folder / "package/main.js").write_text("code")
    (folder / "package/main.js").chmod(0o755)
    (folder / "link").symlink_to("package/main.js")


def never(_):
    pytest.fail("the entry was rebuilt")


def zero(folder):
    status = (file := folder / "package/main.js").stat()
    file.write_bytes(b"\0" * status.st_size)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def is_whole(folder):
    link = folder / "link"
    return (
        sorted(os.listdir(folder / "package")) == ["main.js"]
        and link.is_symlink()
        and link.read_text() == "code"
        and os.access(link, os.X_OK)
    )


DAMAGE = {
    "emptied": lambda folder: (folder / "package/main.js").write_text(""),
    "zeroed": zero,
    "deleted": lambda folder: shutil.rmtree(folder / "package"),
    "added to": lambda folder: (folder / "package/more.js").touch(),
    "mode lost": lambda folder: (folder / "package/main.js").chmod(0o644),
    "link lost": lambda folder: (folder / "link").unlink() or (folder / "link").write_text("code"),
    "no record": lambda folder: (folder / ".seal").unlink() or zero(folder),
    "record zeroed": lambda folder: (folder / ".seal").write_bytes(b"\0" * 9) and zero(folder),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_rebuilt_once(damage):
    with cache.cached_folder("g", "k", fill) as folder:
        pass
    DAMAGE[damage](folder)
    with cache.cached_folder("g", "k", fill) as folder:
        assert is_whole(folder)
    with cache.cached_folder("g", "k", never) as folder:
        assert is_whole(folder)


def test_a_cache_that_was_restored_whole_is_used(tmp_path, monkeypatch):
    with cache.cached_folder("g", "k", fill):
        pass
    shutil.copytree(tmp_path / "entries", tmp_path / "new/entries", True, None, shutil.copy)
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / "new"))
    with cache.cached_folder("g", "k", never) as folder:
        assert is_whole(folder)


def test_files_are_read_again_only_after_a_restart(monkeypatch):
    monkeypatch.setattr(seal, "_boot", lambda: "first")
    with cache.cached_folder("g", "k", lambda folder: fill(folder) or time.sleep(0.05)) as folder:
        pass
    monkeypatch.setattr(seal, "_digest", lambda _: b"what a power cut left")
    assert seal.intact_seal(folder, "k")
    monkeypatch.setattr(seal, "_boot", lambda: "second")
    assert not seal.intact_seal(folder, "k")


def test_damage_during_a_run_is_an_error_and_other_runs_get_a_copy_of_their_own():
    first = cache.cached_folder("g", "k", fill)
    zero(damaged := first.__enter__())

    def other_run():
        with cache.cached_folder("g", "k", fill) as folder:
            assert (is_whole(folder), is_whole(damaged)) == (True, False)
        return folder

    with ThreadPoolExecutor() as pool:
        assert not pool.submit(other_run).result().exists()
    with pytest.raises(CodegenieError, match="changed or deleted while this run used it"):
        first.__exit__(None, None, None)


def test_stored_bytes_come_back_whole_or_not_at_all(tmp_path):
    cache.store_bytes("g", "k", b"verdict: fail")
    assert cache.load_bytes("g", "k") == b"verdict: fail"
    file = tmp_path / "entries/g/k/data"
    for damaged in (file.read_bytes().replace(b"fail", b"pass"), b"verdict: pass", b""):
        file.write_bytes(damaged)
        assert cache.load_bytes("g", "k") == b""


def test_a_download_store_keeps_what_overlapping_runs_add_and_is_emptied_when_damaged():
    with cache.download_store("pnpm") as store:
        fill(store)
        with cache.download_store("pnpm"):
            (store / "more").touch()
        (store / "last").touch()
    with cache.download_store("pnpm"):
        assert is_whole(store)
    zero(store)
    with cache.download_store("pnpm"):
        assert not list(store.glob("[!.]*"))


def test_an_entry_that_names_its_own_path_is_filled_where_it_stays_and_only_once():
    filled = []

    def fill(folder):
        filled.append(folder)
        (folder / "home").write_text(str(folder))

    def use(_):
        with cache.cached_folder("g", "k", fill, movable=False) as folder:
            return folder, (folder / "home").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(use, range(4))) == {(filled[0], str(filled[0]))}
    assert len(filled) == 1
    (filled[0] / "home").write_text("damaged")
    assert use(None) == (filled[0], str(filled[0]))


def test_an_entry_that_names_its_own_path_is_made_anew_in_a_moved_cache(tmp_path, monkeypatch):
    def fill(folder):
        (folder / "home").write_text(str(folder))

    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str(tmp_path / "first"))
    with cache.cached_folder("g", "k", fill, movable=False):
        pass
    monkeypatch.setenv("CODEGENIE_CACHE_DIR", str((tmp_path / "first").rename(tmp_path / "second")))
    with cache.cached_folder("g", "k", fill, movable=False) as folder:
        assert (folder / "home").read_text() == str(folder)
