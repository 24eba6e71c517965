"""Which base and head the flags name, and how far a base that they don't name can be trusted."""

import os
import posixpath
from typing import NamedTuple

from codegenie.errors import CodegenieError
from codegenie.git import Repository, Snapshot, changes_between
from codegenie.git.conflicts import refuse_conflicts
from codegenie.git.filters import filtered
from codegenie.git.refs import Branch, branch_named, default_branches, is_known_default
from codegenie.git.repository import WORKING_TREE
from codegenie.git.wording import some_of
from codegenie.trust import TrustSignal

_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", "nohup.out")
_NAME_THE_BASE = (
    "Name the commit from before the change: --base HEAD~1 judges the last commit, and "
    "--base BRANCH all since that branch."
)
_OR_UNCOMMITTED = "For the uncommitted changes alone, pass --base HEAD."


class Sides(NamedTuple):
    base: Snapshot
    head: Snapshot
    doubt: TrustSignal | None = None
    """Why the base may hold the very change to be judged, whose faults would then count as old."""


def choose_sides(
    repository: Repository,
    base: str | None,
    head: str | None,
    patch: bytes | None = None,
    *,
    staged: bool = False,
) -> tuple[Snapshot, Snapshot]:
    """The base and the head that the flags name, or that stand in where they name none."""
    return find_sides(repository, base, head, patch, staged=staged)[:2]


def find_sides(
    repository: Repository, base: str | None, head: str | None, patch: bytes | None, *, staged: bool
) -> Sides:
    if (head is not None) + (patch is not None) + staged > 1:
        raise CodegenieError(
            "--head, --patch and --staged each name the patch.", "Pass one of them."
        )
    before = repository.snapshot("HEAD" if base is None else base)
    if patch is not None:
        after = repository.apply(before, patch)
    elif staged:
        after = repository.staged()
    elif head is not None:
        after = repository.snapshot(head)
    else:
        refuse_conflicts(repository.git)
        after = repository.working_tree()
    if base is not None:
        return Sides(before, after)
    if patch is None and not staged:
        return _from_fork_point(repository, after, head)
    if before.tree_id != after.tree_id or (staged and _in_commit_hook()):
        return Sides(before, after)
    if staged:
        return Sides(before, after, _no_patch("nothing is staged", "`git add` your changes."))
    return Sides(before, after, _no_patch("the diff changes no file", "Make it again."))


def _in_commit_hook() -> bool:
    """There, a commit that changes no file is in order: it may only reword the last one."""
    return "GIT_INDEX_FILE" in os.environ or "PRE_COMMIT" in os.environ


def _from_fork_point(repository: Repository, head: Snapshot, revision: str | None) -> Sides:
    tip = repository.snapshot("HEAD") if revision is None else head
    try:
        base = repository.fork_point(tip, merging=revision is None)
    except CodegenieError as error:
        if head.label != WORKING_TREE:
            raise
        if _is_only_branch(repository):
            return Sides(tip, head, _nothing_differs(repository, tip, head))
        return Sides(tip, head, _unknown_base(error.problem, error.remedy))
    doubt = _nothing_differs(repository, base, head)
    return Sides(base, head, doubt or _own_default(repository, base, tip, revision or "HEAD"))


def _is_only_branch(repository: Repository) -> bool:
    git = repository.git
    refs = git.line("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
    return refs == f"refs/heads/{branch_named(git, 'HEAD')}" and not repository.is_shallow()


def _nothing_differs(repository: Repository, base: Snapshot, head: Snapshot) -> TrustSignal | None:
    if base.tree_id == head.tree_id:
        return _no_patch("the head has the same files as the base that was guessed", _NAME_THE_BASE)
    changes = changes_between(base, head) if head.label == WORKING_TREE else ()
    if not changes or any(not c.new or c.old not in (None, c.new) for c in changes):
        return None
    # What a file browser or `| tee log` leaves, and what a filter has written, is nobody's patch.
    added = [c.new for c in changes if c.new and not c.old]
    edited = [head.repository_path(c.old) for c in changes if c.old]
    if any(head.size(path) and posixpath.basename(path) not in _LITTER for path in added):
        return None
    if len(filtered(repository.git, edited)) < len(edited):
        return None
    if base.tree_id != repository.git.tree_of("HEAD"):
        return None
    paths = some_of([*map(head.repository_path, added), *edited])
    return _no_patch(
        f"only stray or filtered files differ from the base that was guessed ({paths})",
        f"{_NAME_THE_BASE} {_OR_UNCOMMITTED}",
    )


def _own_default(
    repository: Repository, base: Snapshot, tip: Snapshot, revision: str
) -> TrustSignal | None:
    """A clone takes for the default whichever branch was checked out where it was cloned from."""
    git = repository.git
    default, *others = default_branches(git)
    if default.has_usual_name:
        return None
    name = branch_named(git, revision)
    if name != default.name and (name or base.commit != tip.commit):
        return None
    usual = next((other for other in others if other.has_usual_name), None)
    if usual is None:
        # A first commit has no earlier state to be judged against.
        is_first = b"\nparent " not in git.output("cat-file", "commit", base.commit)
        if is_first or is_known_default(git, default):
            return None
        return _one_branch(repository, default, base)
    if git.is_ancestor(base.commit, usual.ref):
        return None
    return _unknown_base(
        f"The remote's HEAD is {default.name} itself, so its commits since {usual} went unjudged.",
        f"To judge them, pass --base $(git merge-base {usual.ref} HEAD). If {default.name} is the "
        f"default branch, pass --base {base.commit[:10]}.",
    )


def _one_branch(repository: Repository, default: Branch, base: Snapshot) -> TrustSignal:
    deepen = " --unshallow" if repository.is_shallow() else ""
    return _unknown_base(
        f"This clone fetches only {default.name}, so it can't show whether that is the default "
        "branch or has commits to judge.",
        f"If it is the default branch, pass --base {base.commit[:10]}. If not, run "
        f"`git remote set-branches {default.remote} '*' && git fetch{deepen} {default.remote}`.",
    )


def _no_patch(cause: str, remedy: str) -> TrustSignal:
    return TrustSignal.degraded("no_patch", f"there is no patch: {cause}", remedy)


def _unknown_base(cause: str, remedy: str) -> TrustSignal:
    summary = "the base is a guess, and may hide commits"
    return TrustSignal.degraded("unknown_base", summary, f"{cause} {remedy}")
