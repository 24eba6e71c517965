"""`--push`: publishing a fix's branch on any git host."""

from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.forge.remote import remote
from codegenie.git.branch import (
    fetch_arguments,
    first_persons_commit,
    holds_same_work,
    push_arguments,
)
from codegenie.git.command import Git


def require_origin(project: Path) -> None:
    if Git(project).line_or_none("config", "--get", "remote.origin.url") is None:
        raise CodegenieError("There is no remote `origin`.", "Add it, or leave out --push.")


def push(project: Path, branch: str, base: str, commit: str) -> None:
    """Put `commit`, made on `base`, on origin's `branch`.

    A branch with the same content on the same base stays, so a second attempt changes nothing.
    """
    git, ref = Git(project), f"refs/heads/{branch}"
    current = git.line_or_none("symbolic-ref", "--quiet", "HEAD") or "HEAD"
    names = ("HEAD", current, ref)
    rows = remote(git, "ls-remote", "origin", *names).splitlines()
    tips = {name: tip for tip, name in (row.split("\t") for row in rows) if name in names}
    if tips:
        remote(git, *fetch_arguments(*tips))
    if current == ref or current not in tips or not git.is_ancestor(base, tips[current]):
        raise CodegenieError(
            "The branch was not pushed: it is built on commits that origin doesn't have.",
            "Push the checked-out branch first.",
        )
    if old := tips.get(ref, ""):
        if first_persons_commit(git, old, f"^{tips[current]}"):
            raise CodegenieError(
                f"The branch was not pushed: origin's {branch} holds a person's commit.",
                "Merge or delete that branch, or pass another name with --branch.",
            )
        if holds_same_work(git, old, git.tree_of(commit), base):
            return
        default = tips.get("HEAD", base)
        if not git.is_ancestor(base, default) and not first_persons_commit(git, old, f"^{default}"):
            raise CodegenieError(
                f"The branch was not pushed: origin's {branch} is for its default branch, and this "
                f"one would add the commits of {current.removeprefix('refs/heads/')} to it.",
                "Check out the default branch, or pass another name with --branch.",
            )
    remote(git, *push_arguments(commit, branch, old))
