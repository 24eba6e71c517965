"""`--push`: publishing a fix's branch on any git host."""

from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.forge.remote import Origin
from codegenie.git.branch import first_persons_commit, holds_same_work
from codegenie.git.command import Git


def push(project: Path, branch: str, base: str, commit: str) -> None:
    """Put `commit`, made on `base`, on origin's `branch`. A second attempt changes nothing."""
    git, ref = Git(project), f"refs/heads/{branch}"
    current = git.line_or_none("symbolic-ref", "--quiet", "HEAD") or "HEAD"
    tips = Origin(git).fetch("HEAD", current, ref)
    if current == ref or current not in tips or not git.is_ancestor(base, tips[current]):
        raise CodegenieError(
            "The branch was not pushed: it is built on commits that origin doesn't have.",
            "Push the checked-out branch first.",
        )
    if old := tips.get(ref):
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
    Origin(git).push(branch, old, base, commit)
