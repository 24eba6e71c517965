"""The branch that each listed project gets."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from codegenie.fleet.listing import Listing, slug
from codegenie.git.command import Git


def separate_branches(listing: Listing, branch: str) -> None:
    """Give projects that share a git repository a branch each, or one would replace another's.

    A project keeps the branch that it has, whichever others are listed with it.
    """
    sharing = defaultdict(list)
    for position, target in enumerate(listing.targets):
        if target.ref or target.subfolder:
            part = f"{target.ref}:{target.subfolder}"
            listing.targets[position] = replace(target, branch_suffix=f"-{slug(part, part)}")
        elif not target.is_url and (root := _root(Path(target.location))):
            sharing[_git_dir(root)].append((position, root))
    for group in sharing.values():
        top = Path(os.path.commonpath([listing.targets[at].location for at, _ in group]))
        for position, root in group:
            target = listing.targets[position]
            project = Path(target.location)
            suffix = _suffix_in_use(project, root, branch) or _suffix(project, top)
            listing.targets[position] = replace(target, branch_suffix=suffix)


def _suffix(project: Path, top: Path) -> str:
    path = str(project.relative_to(top))
    return "" if path == "." else f"-{slug(path, path)}"


def _suffix_in_use(project: Path, root: Path, branch: str) -> str | None:
    tops = (folder for folder in project.parents if folder.is_relative_to(root))
    for suffix in (_suffix(project, top) for top in tops):
        if Git(root).attempt("show-ref", "--verify", f"refs/heads/{branch}{suffix}").ok:
            return suffix
    return None


def _root(project: Path) -> Path | None:
    return next((f for f in (project, *project.parents) if os.path.exists(f / ".git")), None)


def _git_dir(root: Path) -> str:
    """The folder that holds the branches, which linked work trees share."""
    if os.path.isdir(root / ".git"):
        return os.path.realpath(root / ".git")
    common = Git(root).line_or_none("rev-parse", "--git-common-dir")
    return os.path.realpath(root / (common or ".git"))
