"""The user's working tree as a git tree, without a write to their index or their objects."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from codegenie.errors import CodegenieError
from codegenie.git.command import Git
from codegenie.git.snapshot import MAX_FILE_BYTES
from codegenie.git.store import SUBMODULE, Store


def write_working_tree(user: Git, store: Store) -> str:
    """The id of a tree of all tracked and untracked files that are not ignored."""
    index = store.folder / f"index-{uuid4().hex}"
    own_index = user.folder / user.line("rev-parse", "--git-path", "index")
    if own_index.exists():
        shutil.copy2(own_index, index)  # its time tells git which files to read again
    git = user.with_env(
        GIT_INDEX_FILE=str(index), GIT_OBJECT_DIRECTORY=str(store.objects), **_inert_config(user)
    )
    untracked = git.fields("ls-files", "-z", "--others", "--exclude-standard")
    _refuse_large(user.folder, untracked)
    # A folder in that list is a repository of its own, which is no part of this one's content.
    output = _open_for_writing()
    left_out = [p for p in untracked if p.endswith("/") or _inode(user.folder / p) in output]
    git.output("add", "--all", "--", ".", *(f":(exclude,literal){path}" for path in left_out))
    if (user.folder / ".gitmodules").exists():
        _add_submodule_edits(git, user, store)
    tree = git.line("write-tree")
    index.unlink(missing_ok=True)
    return tree


def _add_submodule_edits(git: Git, user: Git, store: Store) -> None:
    for row in git.fields("ls-files", "-z", "--stage"):
        facts, _, path = row.partition("\t")
        if not facts.startswith(SUBMODULE) or not (user.folder / path / ".git").exists():
            continue
        inner = Git(user.folder / path)
        store.borrow([inner.folder / inner.line("rev-parse", "--git-path", "objects")])
        tree, commit = write_working_tree(inner, store), inner.line("rev-parse", "HEAD")
        if tree != inner.tree_of("HEAD"):
            edited = store.commit(tree, commit, "Working tree", author={})
            git.output("update-index", "--cacheinfo", f"{SUBMODULE},{edited},{path}")


def _inert_config(user: Git) -> dict[str, str]:
    """Variables that turn off each content filter, since a filter is a command."""
    keys = user.line_or_none("config", "--name-only", "--get-regexp", r"^filter\.") or ""
    config = {key: "false" if key.endswith(".required") else "" for key in keys.splitlines()}
    config |= {"core.splitIndex": "false", "core.safecrlf": "false"}
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(config))}
    for number, (key, value) in enumerate(config.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _open_for_writing() -> set[tuple[int, int]]:
    """`> report.json` must not make a clean tree look changed, which would move the base."""
    found = set()
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY:
                status = os.fstat(descriptor)
                found.add((status.st_dev, status.st_ino))
    return found


def _inode(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.lstat()
        return status.st_dev, status.st_ino
    return None


def _refuse_large(root: Path, paths: list[str]) -> None:
    for path in paths:
        if os.path.lexists(root / path) and (root / path).lstat().st_size > MAX_FILE_BYTES:
            raise CodegenieError(
                f"The untracked file {path} is over the limit of {MAX_FILE_BYTES >> 20} MiB.",
                "Move it away, or add it to .gitignore.",
            )
