"""Running git against a remote."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from codegenie.errors import CodegenieError
from codegenie.exec import Completed
from codegenie.git.branch import fetch_arguments, holds_same_work, push_arguments
from codegenie.git.command import Git
from codegenie.text import tail


class Unreachable(CodegenieError):
    """git could not talk to the remote. That may pass."""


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
            remote(self.git, *fetch_arguments(*tips), *flags, explain=self.explain)
        return tips

    def push(self, branch: str, old: str | None, base: str, commit: str) -> bool:
        """Move `branch` from `old` to `commit`, made on `base`. False if it has that work."""
        if old and holds_same_work(self.git, old, self.git.tree_of(commit), base):
            return False
        remote(self.git, *push_arguments(commit, branch, old), explain=self.explain)
        return True
