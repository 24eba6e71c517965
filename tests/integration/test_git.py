"""Snapshots, patches and branches, with the real git."""

import codecs

import pytest

from codegenie import CodegenieError
from codegenie.gate.session import session_base
from codegenie.gate.verify import choose_sides
from codegenie.git import Change, changes_between, open_repository
from codegenie.git.branch import write_branch
from codegenie.git.diff import refuse_unsafe_changes
from support import Repo

PATCH = b"--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n"


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_working_tree_holds_untracked_files_but_no_ignored_ones_and_stays_untouched(repo):
    repo.commit({".gitignore": "dist/\n", "a.txt": "1", "gone.txt": "1"})
    repo.write({"a.txt": "2", "gone.txt": None, 'new\n"é" *.txt': "3", "dist/x.js": "4"})
    Repo(repo.path / "other-project")
    before = everything(repo.path)
    with open_repository(repo.path) as repository:
        head = repository.working_tree()
        assert head.paths == (".gitignore", "a.txt", 'new\n"é" *.txt')
        assert head.text("a.txt") == "2"
    assert everything(repo.path) == before


def test_no_filter_hook_or_monitor_of_the_repository_runs(repo, tmp_path):
    repo.commit({".gitattributes": "* filter=f\n", "a.txt": "1"})
    canary = f"touch {tmp_path}/ran; cat"
    for key in ("filter.f.clean", "filter.f.smudge", "core.fsmonitor"):
        repo.git("config", key, canary)
    with open_repository(repo.write({"a.txt": "2"}).path) as repository:
        project = repository.working_tree().checkout(repository.scratch / "tree")
        assert (project / "a.txt").read_text() == "2"
    assert not (tmp_path / "ran").exists()


def test_a_project_in_a_subfolder_sees_paths_from_there(repo):
    base = repo.commit({"web/a.txt": "one\ntwo\n", "shared.json": "{}"})
    with open_repository(repo.path / "web") as repository:
        before = repository.snapshot(base)
        for patch in (PATCH, PATCH.replace(b"/a.txt", b"/web/a.txt")):
            after = repository.apply(before, patch)
            assert changes_between(before, after) == (Change("a.txt", "a.txt"),)
        added = repository.apply(before, b"--- /dev/null\n+++ b/new.ts\n@@ -0,0 +1 @@\n+1\n")
        assert "new.ts" in added.paths
        assert (after.paths, after.text("../shared.json")) == (("a.txt",), "{}")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "save",
    [
        lambda patch: patch,
        lambda patch: codecs.BOM_UTF8 + patch,
        lambda patch: patch.replace(b"\r", b"").replace(b"\n", b"\r\n"),
        lambda patch: patch.decode().encode("utf-16"),
        lambda patch: b"Notes\n\x1b[1m" + patch.replace(b"\n", b"\x1b[m\n", 2),
        lambda patch: patch.removesuffix(b"\n"),
        lambda patch: b"Subject: a change\n\n" + patch + b"-- \n2.39\n",
    ],
)
def test_a_patch_applies_however_it_was_saved(repo, save, ending):
    repo.commit({"a.txt": f"one{ending}two{ending}"})
    header, hunk = PATCH.split(b"@@\n")
    patch = save(header + b"@@\n" + hunk.replace(b"\n", ending.encode()))
    with open_repository(repo.path) as repository:
        after = repository.apply(repository.snapshot("HEAD"), patch)
        assert after.read("a.txt") == f"one{ending}three{ending}".encode()


@pytest.mark.parametrize("path", ["../out.txt", ".git/hooks/pre-commit", "link/out.txt"])
def test_a_patch_path_that_leaves_the_tree_is_refused(repo, path):
    (repo.path / "link").symlink_to("..")
    repo.commit()
    patch = f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n".encode()
    with open_repository(repo.path) as repository, pytest.raises(CodegenieError, match="outside"):
        repository.apply(repository.snapshot("HEAD"), patch)


@pytest.mark.parametrize("links", [{"a": "/etc"}, {"a": "../x"}, {"here": ".", "a": "here/.."}])
def test_a_new_link_out_of_the_tree_is_refused_and_an_old_one_is_left_out(repo, links):
    repo.commit({"file": "1"})
    for name, target in links.items():
        (repo.path / name).symlink_to(target)
    with open_repository(repo.path) as repository:
        base, head = repository.snapshot("HEAD"), repository.working_tree()
        with pytest.raises(CodegenieError, match="leads out"):
            refuse_unsafe_changes(base, head)
        refuse_unsafe_changes(head, head)
        assert not (head.checkout(repository.scratch / "tree") / "a").is_symlink()


def test_a_file_or_a_patch_over_the_limit_is_refused(repo):
    repo.commit()
    with (repo.path / "huge.bin").open("wb") as file:
        file.truncate(129 * 2**20)
    with open_repository(repo.path) as repository:
        with pytest.raises(CodegenieError, match=r"huge\.bin is over the limit"):
            repository.working_tree()
        with pytest.raises(CodegenieError, match="limit of 64 MiB"):
            repository.apply(repository.snapshot("HEAD"), b"+" * (64 * 2**20 + 1))


def test_submodules_are_part_of_the_tree_with_their_uncommitted_edits(repo, tmp_path):
    inner = Repo(tmp_path / "inner")
    inner.commit({"lib.ts": "1"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(inner.path), "vendor/in")
    repo.commit()
    with open_repository(repo.write({"vendor/in/lib.ts": "2"}).path) as repository:
        base, head = choose_sides(repository, None, None)
        assert changes_between(base, head) == (Change("vendor/in/lib.ts", "vendor/in/lib.ts"),)
        assert (head.checkout(repository.scratch / "t") / "vendor/in/lib.ts").read_text() == "2"


def test_a_checkout_answers_git_with_its_own_commit(repo):
    repo.commit({"a.txt": "1"})
    commit = repo.commit({"a.txt": "2"})
    with open_repository(repo.path) as repository:
        copy = Repo(repository.snapshot(commit).checkout(repository.scratch / "tree"))
        assert (copy.git("log", "--format=%H"), copy.git("status", "--short")) == (commit, "")


def test_a_branch_is_rewritten_only_while_no_person_has_touched_it(repo):
    repo.commit({"a.txt": "1"})

    def write(text):
        with open_repository(repo.path) as repository:
            base = repository.snapshot("main")
            return write_branch(
                repository, base, repository.edit(base, {"a.txt": text}, "Edit"), "b"
            )

    assert write(b"2") == write(b"2") != write(b"3")
    assert (repo.git("show", "b:a.txt"), repo.git("status", "--short")) == ("3", "")
    repo.git("switch", "b")
    repo.write({"a.txt": "mine"}).git("commit", "--all", "--amend", "--no-edit")
    repo.git("switch", "main")
    with pytest.raises(CodegenieError, match="did not make"):
        write(b"4")


def test_an_orphan_branch_does_not_hide_an_agents_work(repo):
    start = repo.commit({"a.txt": "1"})
    repo.git("switch", "--orphan", "fresh")
    repo.commit({"a.txt": "2"})
    with open_repository(repo.path) as repository:
        assert session_base(repository, start).commit == start
