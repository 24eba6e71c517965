"""Which base and head are judged, in the states that a checkout can be in."""

import hashlib
import os

import pytest

from codegenie import CodegenieError
from codegenie.gate.sides import find_sides
from codegenie.git import changes_between, open_repository
from codegenie.git.branch import check_branch
from codegenie.git.diff import refuse_unsafe_changes
from support import Repo

SUBMODULES = ("-c", "protocol.file.allow=always", "submodule")


def judged(repo, base=None, head=None, staged=False):
    """The paths in the patch, and the reason why it can't pass, if there is one."""
    with open_repository(repo.path) as repository:
        before, after, doubt = find_sides(repository, base, head, None, staged=staged)
        refuse_unsafe_changes(before, after)
        paths = [change.new or change.old for change in changes_between(before, after)]
        return paths, doubt and doubt.details["degraded_reason"]


def clone(repo, *flags):
    path = repo.path.with_name("clone")
    repo.git("clone", "--quiet", *flags, repo.path.as_uri(), str(path))
    return Repo(path)


@pytest.fixture
def feature(repo):
    """On a branch with one commit, which main has moved on from."""
    fork = repo.commit({"a": "0", "lib/b": "b"})
    repo.commit({"later": "0"})
    repo.git("switch", "--create", "feature", fork)
    repo.commit({"a": "1"})
    return repo


def test_a_branch_is_judged_whole_whatever_lies_in_the_tree(feature):
    assert judged(feature) == (["a"], None)
    feature.write({".DS_Store": "x"})
    assert judged(feature) == ([".DS_Store", "a"], None)
    assert judged(feature, "HEAD") == ([".DS_Store"], None)
    feature.git("switch", "--detach")
    assert judged(feature) == ([".DS_Store", "a"], None)


@pytest.mark.parametrize("remote", ["origin", "github"])
def test_unpushed_commits_on_the_default_branch_are_part_of_the_patch(repo, remote):
    repo.commit({"a": "0"})
    copy = clone(repo, "--origin", remote)
    copy.commit({"a": "1"})
    assert judged(copy.write({"b": "1"})) == (["a", "b"], None)


def test_no_change_and_stray_files_are_no_patch(repo):
    repo.commit({"a": "0"})
    assert judged(repo) == judged(repo, head="main") == ([], "no_patch")
    assert judged(repo, "HEAD") == ([], None)
    assert judged(repo.write({".DS_Store": "x", "log": ""}))[1] == "no_patch"
    assert judged(repo.write({"a": "1"}))[1] is None


def test_nothing_staged_is_no_patch_except_for_a_commit_hook(repo, monkeypatch):
    monkeypatch.delenv("PRE_COMMIT", raising=False)
    repo.commit({"a": "0"})
    assert judged(repo.write({"a": "1"}), staged=True) == ([], "no_patch")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert judged(repo, staged=True) == ([], None)


def test_a_remote_head_that_is_the_branch_itself_is_not_trusted(feature):
    copy = clone(feature)
    assert judged(copy) == ([], "no_patch")
    assert judged(copy.write({"c": "1"})) == (["c"], "unknown_base")
    copy.git("switch", "--create", "on-top")
    assert judged(copy) == (["c"], None)


def test_a_shallow_clone_of_one_branch_has_no_known_base(feature):
    feature.git("switch", "main")
    copy = clone(feature, "--depth=1", "--branch=feature")
    with pytest.raises(CodegenieError, match="unshallow"):
        judged(copy)
    assert judged(copy.write({"c": "1"})) == (["c"], "unknown_base")


@pytest.mark.parametrize("flag", ["--depth=1", "--single-branch"])
def test_a_clone_of_one_branch_does_not_take_it_for_the_default(feature, flag):
    copy = clone(feature, flag).write({"c": "1"})
    assert judged(copy) == (["c"], "unknown_base")
    copy.git("switch", "--detach")
    assert judged(copy) == (["c"], "unknown_base")
    copy.git("switch", "--create", "on-top")
    assert judged(copy) == (["c"], None)


@pytest.mark.parametrize("flags", [(), ("--depth=1", "--no-single-branch")])
def test_a_clone_of_every_branch_shows_a_default_with_an_unusual_name(feature, flags):
    feature.git("switch", "main")
    feature.git("branch", "--move", "stable")
    assert judged(clone(feature, *flags).write({"c": "1"})) == (["c"], None)


@pytest.mark.parametrize(("name", "commits"), [("main", 2), ("ours", 2), ("stable", 1)])
def test_a_shallow_clone_of_what_must_be_the_default_is_its_own_base(repo, name, commits):
    for number in range(commits):
        repo.commit({"a": str(number)})
    repo.git("branch", "--move", name)
    copy = clone(repo, "--depth=1", "--config=init.defaultBranch=ours")
    assert judged(copy.write({"c": "1"})) == (["c"], None)


def test_with_no_default_branch_only_a_lone_branch_is_its_own_base(feature):
    feature.git("branch", "--move", "main", "stable")
    assert judged(feature.write({"c": "1"})) == (["c"], "unknown_base")
    feature.git("branch", "-D", "stable")
    assert judged(feature) == (["c"], None)


def test_a_tag_does_not_stand_in_for_a_branch(feature):
    feature.git("tag", "--annotate", "--message=Tag", "main")
    feature.git("tag", "origin/main")
    assert judged(feature) == (["a"], None)
    for name in ("main", "main~0"):
        with pytest.raises(CodegenieError, match="refs/heads/main and refs/tags/main"):
            judged(feature, name)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_that_git_was_told_to_overlook_are_judged(repo, flag):
    repo.commit({"a": "0", "gone": "0", "same": "0"})
    repo.git("update-index", flag, "a", "gone", "same")
    assert not repo.write({"a": "1", "gone": None}).git("status", "--short")
    assert judged(repo) == (["a", "gone"], None)


def test_what_a_filter_wrote_is_no_edit(repo):
    repo.git("config", "filter.case.clean", "tr a-z A-Z")
    repo.git("config", "filter.case.smudge", "tr A-Z a-z")
    repo.commit({".gitattributes": "*.txt filter=case\n", "a.txt": "word\n", "b": "0"})
    assert judged(repo) == ([], "no_patch")
    os.utime(repo.path / "a.txt", (1, 1))
    assert judged(repo)[1] == "no_patch"
    assert judged(repo.write({"a.txt": "edit\n", "b": "1"})) == (["a.txt", "b"], None)


def test_a_large_file_that_matches_its_pointer_is_no_edit(repo):
    pointer = f"version 1\noid sha256:{hashlib.sha256(b'picture').hexdigest()}\nsize 7\n"
    repo.commit({".gitattributes": "*.png filter=lfs\n", "a.png": pointer, "b.png": pointer})
    repo.git("config", "filter.lfs.process", "git-lfs filter-process")
    assert judged(repo.write({"a.png": "picture", "b.png": "another"}), "HEAD") == (["b.png"], None)


def test_converted_line_endings_are_no_edit(repo):
    repo.commit({"a": "0\n"})
    copy = clone(repo, "--config=core.autocrlf=true")
    assert judged(copy.write({"a": "0\r\n"})) == ([], "no_patch")


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_a_conflict_is_refused_with_its_files_and_the_way_out(feature, operation):
    feature.git("switch", "main")
    feature.commit({"a": "2"})
    feature.git("switch", "feature")
    with pytest.raises(AssertionError):
        feature.git(operation, "main")
    for flags in ({}, {"base": "HEAD"}, {"staged": True}):
        with pytest.raises(CodegenieError, match=rf"conflicts in a\.\n.*git {operation} --abort"):
            judged(feature, **flags)
    feature.write({"a": "3"}).git("add", "a")
    assert judged(feature) == (["a"], None)


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_is_judged_whole_with_its_untracked_files(repo, index):
    repo.commit({"in/a": "0", "out/b": "0", "far/c": "0"})
    repo.git("sparse-checkout", "set", "--cone", index, "in")
    repo.write({"in/new": "1", "out/new": "1", "other/new": "1"})
    assert judged(repo) == (["in/new", "other/new", "out/new"], None)


def test_a_link_in_place_of_an_ignored_folder_is_left_out(repo, tmp_path):
    repo.commit({".gitignore": "node_modules/\n", "web/.gitignore": "/dist/\n", "a": "0"})
    for link in ("node_modules", "web/node_modules", "web/dist"):
        (repo.path / link).symlink_to(tmp_path)
    (repo.path / "dist").symlink_to("web")
    with open_repository(repo.path) as repository:
        assert list(repository.working_tree().links) == ["dist"]


def test_a_linked_worktree_has_its_own_branch_and_submodules(feature, tmp_path):
    inner = Repo(tmp_path / "inner")
    inner.commit({"lib": "0"})
    feature.git("worktree", "add", "-b", "second", str(tmp_path / "second"))
    second = Repo(tmp_path / "second")
    second.git(*SUBMODULES, "add", str(inner.path), "in")
    second.commit()
    assert judged(second) == judged(second, head="HEAD") == ([".gitmodules", "a", "in/lib"], None)


def test_a_base_whose_submodule_is_missing_is_not_compared(repo, tmp_path):
    inner = Repo(tmp_path / "inner")
    inner.commit({"lib": "0"})
    repo.git(*SUBMODULES, "add", str(inner.path), "in")
    repo.git("update-index", "--cacheinfo", f"160000,{'1' * 40},in")
    repo.git("commit", "--message=Base")
    with pytest.raises(CodegenieError, match="base has the submodule in"):
        judged(repo)


def test_a_name_that_git_would_misread_is_no_branch_to_write(feature):
    feature.git("remote", "add", "origin", ".")
    feature.git("tag", "v1")
    names = "HEAD head @ FETCH_HEAD refs/heads/x heads/x origin/main -x a..b v1 main/x"
    with open_repository(feature.path) as repository:
        base = repository.snapshot("HEAD")
        for name in (*names.split(), base.commit, ""):
            with pytest.raises(CodegenieError, match=r"not a valid branch name: .*\n.*--branch"):
                check_branch(repository, base, name)
        for name in ("codegenie/fix", "SEC-12", "ahead"):
            check_branch(repository, base, name)


@pytest.mark.parametrize("spec", ["blob:none", "tree:0"])
def test_a_partial_clone_that_lacks_the_base_says_how_to_get_it(feature, spec):
    feature.git("config", "uploadpack.allowFilter", "true")
    feature.git("switch", "main")
    copy = clone(feature, f"--filter={spec}", "--branch=feature")

    def check_out_the_base():
        with open_repository(copy.path) as repository:
            base = repository.fork_point(repository.snapshot("HEAD"))
            return (base.checkout(repository.scratch / "tree") / "a").read_text()

    with pytest.raises(CodegenieError, match="git fetch --refetch --no-filter"):
        check_out_the_base()
    copy.git("fetch", "--refetch", "--no-filter")
    assert check_out_the_base() == "0"
