"""Running git against a remote."""

import os

from codegenie.errors import CodegenieError
from codegenie.git.command import Git
from codegenie.text import tail


class Unreachable(CodegenieError):
    """git could not talk to the remote. That may pass."""


def remote(git: Git, *args: str) -> str:
    """Run a git command that talks to a remote."""
    done = git.attempt(*args)
    if not done.ok:
        said = "It took too long." if done.timed_out else tail(done.stderr.decode(errors="replace"))
        raise Unreachable(
            f"`git {args[0]}` failed: {said}",
            "Check the URL, and that git can use it there without asking for a password.",
        )
    return os.fsdecode(done.stdout)
