"""Turning commits made in the store into a branch of the user's repository."""

import re

from codegenie.errors import CodegenieError
from codegenie.git.command import Git
from codegenie.git.repository import TRAILER, Repository
from codegenie.git.snapshot import Snapshot


def write_branch(
    repository: Repository, base: Snapshot, head: Snapshot, name: str, *, exactly: bool = False
) -> str:
    """Point the branch `name` at `head`, made by `edit` on `base`. Returns the branch's commit.

    A branch that already has this content on this base is left alone, unless it must be `exactly`
    at `head`. One that is checked out, or that holds a person's work, is never moved.
    """
    git, ref = repository.git, f"refs/heads/{name}"
    check_branch(repository, base, name)
    old = git.line_or_none("rev-parse", "--verify", "--quiet", ref)
    if old and (
        old == head.commit or (not exactly and holds_same_work(git, old, head.tree_id, base.commit))
    ):
        return old
    if f"\nbranch {ref}\n" in git.line("worktree", "list", "--porcelain") + "\n":
        raise CodegenieError(
            f"The branch {name} is checked out, so it can't be rewritten.",
            "Switch to another branch, or pass another name with --branch.",
        )
    store = repository.store.git
    new = store.output("rev-list", "--objects", "--no-object-names", head.commit, f"^{base.commit}")
    pack = store.output("pack-objects", "-q", "--stdout", stdin=new)
    git.output("unpack-objects", "-q", stdin=pack)
    git.output("update-ref", "-m", "codegenie", ref, head.commit, old or "")
    return head.commit


def check_branch(repository: Repository, base: Snapshot, name: str) -> None:
    """Raise if `name` is no branch name, or if moving that branch would lose a person's commit."""
    git, ref = repository.git, f"refs/heads/{name}"
    if fault := _fault_of_name(git, name):
        raise CodegenieError(
            f"{name!r} is not a valid branch name: {fault}.",
            "Pass the plain name of a new branch with --branch, such as codegenie/upgrades.",
        )
    if git.attempt("show-ref", "--verify", "--quiet", ref).ok:
        elsewhere = (base.commit, f"--exclude={name}", "--branches", "--tags")
        if commit := first_persons_commit(git, ref, "--not", *elsewhere):
            raise CodegenieError(
                f"The branch {name} holds a commit that codegenie did not make ({commit[:10]}).",
                "Merge or delete that branch, or pass another name with --branch.",
            )


def _fault_of_name(git: Git, name: str) -> str | None:
    """git would write most of these, and then take the name for something else, or not be sure."""
    if name.startswith("-"):
        return "it would be read as a flag"
    if not git.attempt("check-ref-format", f"refs/heads/{name}").ok:
        return "git does not allow it (see `git help check-ref-format`)"
    if re.fullmatch(r"@|(?i:head)|([A-Z_]+_)?HEAD|AUTO_MERGE|[0-9a-f]{40}|[0-9a-f]{64}", name):
        return "git uses it for a commit"
    first, slash, _ = name.partition("/")
    if slash and first in ("refs", "heads", "tags", "remotes"):
        return f"git reads {first}/ as a part of a full name"
    if first in git.line("remote").split("\n"):
        return f"{first} is a remote"
    for ref in git.line(
        "for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags"
    ).splitlines():
        _, kind, other = ref.split("/", 2)
        if kind == "tags" and other == name:
            return "a tag has that name"
        if kind == "heads" and (other.startswith(f"{name}/") or name.startswith(f"{other}/")):
            return f"git can't keep it beside the branch {other}"
    return None


def holds_same_work(git: Git, commit: str, tree: str, base: str) -> bool:
    """A fresh run makes the same commits under new ids. Replacing them would restart reviews."""
    return git.tree_of(commit) == tree and git.is_ancestor(base, commit)


def first_persons_commit(git: Git, *revisions: str) -> str | None:
    """A commit among `revisions` that is not as codegenie made it. An amended one is not."""
    fields = f"--format=%H %T %(trailers:key={TRAILER},valueonly,separator=%x20)"
    for row in git.line("log", "--no-show-signature", fields, *revisions, "--").splitlines():
        commit, tree, *stamped = row.split()
        if stamped != [tree]:
            return commit
    return None


def fetch_arguments(*refs: str) -> list[str]:
    """For a `git fetch` from origin that brings objects, and moves no ref but those named."""
    flags = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
    return ["fetch", *flags, "origin", *refs]


def push_arguments(commit: str, branch: str, old: str | None) -> list[str]:
    """For a `git push` to origin that fails unless `branch` is still at `old`."""
    ref = f"refs/heads/{branch}"
    flags = ("--no-follow-tags", "--recurse-submodules=no", f"--force-with-lease={ref}:{old or ''}")
    return ["push", *flags, "origin", f"{commit}:{ref}"]
