"""Running git against a remote, and pushing a fix's branch to it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.exec import Completed
from codegenie.git import branch as branches
from codegenie.git.command import Git
from codegenie.text import tail


class Unreachable(CodegenieError):
    """The remote, or its API, could not be talked to. That may pass."""


Explain = Callable[[str, Completed], CodegenieError]
"""Makes the error for a git command, such as `fetch`, that has failed."""


def _unreachable(command: str, done: Completed) -> CodegenieError:
    said = "It took too long." if done.timed_out else tail(done.stderr.decode(errors="replace"))
    return Unreachable(
        f"`git {command}` failed: {said}",
        "Check the URL, and that git can use it there without asking for a password.",
    )


def remote(git: Git, *args: str, explain: Explain = _unreachable) -> str:
    """Run a git command that talks to a remote."""
    if not (done := git.attempt(*args)).ok:
        raise explain(args[0], done)
    return os.fsdecode(done.stdout)


def origin_url(git: Git, needed_by: str) -> str:
    if (url := git.line_or_none("config", "--get", "remote.origin.url")) is None:
        raise CodegenieError("There is no remote `origin`.", f"Add it, or leave out {needed_by}.")
    return url


@dataclass(frozen=True)
class Origin:
    git: Git
    explain: Explain = _unreachable

    def fetch(self, *refs: str, flags: Sequence[str] = ()) -> dict[str, str]:
        """The commits of those of `refs` that origin has, with their objects. No ref is moved."""
        rows = remote(self.git, "ls-remote", "origin", *refs, explain=self.explain).splitlines()
        tips = {ref: commit for commit, ref in (row.split("\t") for row in rows) if ref in refs}
        if tips:
            remote(self.git, *branches.fetch_arguments(*tips), *flags, explain=self.explain)
        return tips

    def push(self, branch: str, old: str | None, base: str, commit: str) -> bool:
        """Move `branch` from `old` to `commit`, made on `base`. False if it has that work."""
        if old and branches.holds_same_work(self.git, old, self.git.tree_of(commit), base):
            return False
        remote(self.git, *branches.push_arguments(commit, branch, old), explain=self.explain)
        return True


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
        if branches.first_persons_commit(git, old, f"^{tips[current]}"):
            raise CodegenieError(
                f"The branch was not pushed: origin's {branch} holds a person's commit.",
                "Merge or delete that branch, or pass another name with --branch.",
            )
        if branches.holds_same_work(git, old, git.tree_of(commit), base):
            return
        default = tips.get("HEAD", base)
        if not git.is_ancestor(base, default) and not branches.first_persons_commit(
            git, old, f"^{default}"
        ):
            raise CodegenieError(
                f"The branch was not pushed: origin's {branch} is for its default branch, and this "
                f"one would add the commits of {current.removeprefix('refs/heads/')} to it.",
                "Check out the default branch, or pass another name with --branch.",
            )
    Origin(git).push(branch, old, base, commit)
