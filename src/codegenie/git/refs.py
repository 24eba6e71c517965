"""What a name means in the user's repository, and which branch is the default one."""

import re
from typing import NamedTuple

from codegenie.errors import CodegenieError
from codegenie.git.command import Git

_USUAL_NAMES = ("main", "master", "trunk", "develop")


class Branch(NamedTuple):
    ref: str
    """In full, so that no tag can stand in for it."""
    name: str
    """Without its remote."""

    def __str__(self) -> str:
        return self.ref.split("/", 2)[2]

    @property
    def remote(self) -> str:
        """Only for a remote's branch."""
        return self.ref.split("/")[2]

    @property
    def has_usual_name(self) -> bool:
        return self.name in _USUAL_NAMES


def default_branches(git: Git) -> list[Branch]:
    """Those that may be the default branch, the likeliest first."""
    listed = git.line("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
    targets = dict(row.split(" ") for row in listed.split("\n") if row)
    remotes = [ref.split("/")[2] for ref in targets if ref.startswith("refs/remotes/")]
    remote = f"refs/remotes/{'origin' if 'origin' in remotes or not remotes else remotes[0]}/"
    refs = [targets.get(f"{remote}HEAD") or f"{remote}HEAD"]
    for names in (_USUAL_NAMES[:2], _USUAL_NAMES[2:]):
        refs += [f"{place}{name}" for place in (remote, "refs/heads/") for name in names]
    return [
        Branch(ref, ref.removeprefix(remote).removeprefix("refs/heads/"))
        for ref in refs
        if ref in targets
    ]


def is_known_default(git: Git, branch: Branch) -> bool:
    """Whether more than the remote's HEAD speaks for it, where no branch has a usual name.

    After --depth or --single-branch, a clone does not fetch the others, so main may well exist.
    """
    if git.line_or_none("config", "init.defaultBranch") == branch.name:
        return True
    specs = git.line_or_none("config", "--get-all", f"remote.{branch.remote}.fetch") or ""
    return any(re.match(r"\+?refs/(heads/)?\*:", spec) for spec in specs.split())


def branch_named(git: Git, revision: str) -> str | None:
    """The local branch that `revision` is, or that it stands for as HEAD does."""
    flags = ("--verify", "--quiet", "--symbolic-full-name", "--end-of-options")
    ref = git.line_or_none("rev-parse", *flags, revision) or ""
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None


def refuse_ambiguous(git: Git, revision: str) -> None:
    """Of a tag and a branch with one name, git takes the tag, which is seldom what was meant."""
    name = re.split(r"[~^:]|@\{", revision)[0]
    if re.fullmatch(r"HEAD|@|[0-9a-f]{40,64}|", name):
        return
    meanings = [f"refs/{kind}/{name}" for kind in ("heads", "remotes", "tags")]
    listed = git.line("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", *meanings)
    rows = (row.rstrip(" ").split(" ") for row in listed.split("\n"))
    commits = {row[0]: row[-1] for row in rows if row[0] in meanings}
    if len(set(commits.values())) > 1:
        raise CodegenieError(
            f"The name {name} is ambiguous: {' and '.join(commits)} are different commits.",
            "Pass the one that you mean by its full name.",
        )
