"""The working tree or the index as a git tree, without a write to the user's repository."""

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
    git = _on_copy(user, user.path_of("index"), store).with_env(**_inert_config(user))
    untracked = git.fields("ls-files", "-z", "--others", "--exclude-standard")
    _refuse_large(user.folder, untracked)
    # A folder in that list is a repository of its own, which is no part of this one's content.
    output = _open_for_writing()
    left_out = [p for p in untracked if p.endswith("/") or _inode(user.folder / p) in output]
    git.output("add", "--all", "--", ".", *(f":(exclude,literal){path}" for path in left_out))
    if (user.folder / ".gitmodules").exists():
        _add_submodule_edits(git, user, store)
    return git.line("write-tree")


def write_staged_tree(user: Git, store: Store) -> str:
    """The id of the tree that the next commit would hold."""
    # `git commit -a` and `git commit PATH` give their hooks an index of their own.
    usual = user.path_of("index")
    given = Path(os.environ.get("GIT_INDEX_FILE") or usual).resolve()
    git = _on_copy(user, given if given.parent == usual.resolve().parent else usual, store)
    if git.output("ls-files", "--unmerged"):
        raise CodegenieError("Some files have conflicts.", "Resolve them, and `git add` them.")
    return git.line("-c", "core.splitIndex=false", "write-tree")


def _on_copy(user: Git, index: Path, store: Store) -> Git:
    """The user's git, made to write to a copy of `index` and to the store's objects."""
    copy = store.folder / f"index-{uuid4().hex}"
    if index.exists():
        shutil.copy2(index, copy)  # its time tells git which files to read again
    return user.with_env(GIT_INDEX_FILE=str(copy), GIT_OBJECT_DIRECTORY=str(store.objects))


def _add_submodule_edits(git: Git, user: Git, store: Store) -> None:
    for row in git.fields("ls-files", "-z", "--stage"):
        facts, _, path = row.partition("\t")
        if not facts.startswith(SUBMODULE) or not (user.folder / path / ".git").exists():
            continue
        inner = Git(user.folder / path)
        store.borrow([inner.path_of("objects")])
        tree, commit = write_working_tree(inner, store), inner.line("rev-parse", "HEAD")
        if tree != inner.tree_of("HEAD"):
            edited = store.commit(tree, commit, "Working tree")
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
