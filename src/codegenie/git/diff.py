"""What differs between two snapshots."""

import posixpath
from dataclasses import dataclass

from codegenie.errors import CodegenieError
from codegenie.git.snapshot import MAX_FILE_BYTES, Snapshot
from codegenie.git.store import SUBMODULE


@dataclass(frozen=True)
class Change:
    """One file's path at the base and at the head. None on the side that lacks it."""

    old: str | None
    new: str | None


def changes_between(base: Snapshot, head: Snapshot) -> tuple[Change, ...]:
    """Changed files of the whole repository, renames paired, from the project's folder."""
    flags = ("-r", "-z", "--name-status", "--find-renames", "-l5000", "--no-ext-diff")
    fields = iter(head._store.git.fields("diff-tree", *flags, base._tree, head._tree))
    changes = []
    for status in fields:
        first = posixpath.relpath(f"/{next(fields)}", f"/{head._prefix}")
        renamed = status.startswith("R")
        second = posixpath.relpath(f"/{next(fields)}", f"/{head._prefix}") if renamed else first
        change = Change(first if first in base else None, second if second in head else None)
        if change.old or change.new:
            changes.append(change)
    return tuple(changes)


def refuse_unsafe_changes(base: Snapshot, head: Snapshot) -> None:
    """Raise if the head adds something that no tree of ours could hold faithfully."""
    for link in sorted(head._escaping_links):
        if link not in base._escaping_links or base.links[link] != head.links[link]:
            raise CodegenieError(
                f"The patch adds a symbolic link that leads out of the repository: "
                f"{link} -> {head.links[link]}",
                "Remove the link, or point it at a file in the repository.",
            )
    for path in base.absent_submodules:
        if path in head._own_entries and path not in head._entries:
            raise CodegenieError(
                f"The base has the submodule {path} at {base._entries[path].blob[:12]}, which is "
                "not here, so the base can't be compared with the head.",
                f"Run `git fetch` in {path}, with --unshallow if it is shallow.",
            )
    for path, entry in head._entries.items():
        if base._entries.get(path) == entry:
            continue
        if entry.size > MAX_FILE_BYTES:
            raise CodegenieError(
                f"The patch adds {path}, which is over the limit of {MAX_FILE_BYTES >> 20} MiB.",
                "Leave it out of the patch, or add it to .gitignore.",
            )
        if entry.mode == SUBMODULE:
            raise CodegenieError(
                f"The patch moves the submodule {path} to {entry.blob[:12]}, which is not here.",
                "Run `git submodule update --init --recursive` at the head, and try again.",
            )
