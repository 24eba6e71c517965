"""The working tree or the index as a git tree, without a write to the user's repository."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from codegenie.errors import CodegenieError
from codegenie.git.command import Git
from codegenie.git.conflicts import refuse_conflicts
from codegenie.git.filters import filter_keys, unedited
from codegenie.git.snapshot import MAX_FILE_BYTES
from codegenie.git.store import SUBMODULE, Store


def write_working_tree(user: Git, store: Store) -> str:
    """The id of a tree of all tracked and untracked files that are not ignored."""
    git = _on_copy(user, user.path_of("index"), store).with_env(**_inert_config(user))
    _mark_what_to_read(git, user)
    untracked = git.fields("ls-files", "-z", "--others", "--exclude-standard")
    _refuse_large(user.folder, untracked)
    # A folder in that list is a repository of its own, which is no part of this one's content.
    output = _open_for_writing()
    left_out = [p for p in untracked if p.endswith("/") or _inode(user.folder / p) in output]
    left_out += _links_to_ignored_folders(user, untracked, store)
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
    refuse_conflicts(git)
    return git.line("-c", "core.splitIndex=false", "write-tree")


def hidden_paths(user: Git) -> list[str]:
    """The files that `git status` was told to skip, but for those outside a sparse checkout."""
    sparse = user.line_or_none("config", "--type=bool", "core.sparseCheckout") == "true"
    hidden = []
    for row in user.fields("ls-files", "-z", "-v"):
        tag, path = row[0], row[2:]
        skipped = tag in "Ss" and (not sparse or os.path.lexists(user.folder / path))
        if skipped or tag == "h":
            hidden.append(path)
    return hidden


def _mark_what_to_read(git: Git, user: Git) -> None:
    """Have `git add` read the files hidden from it, and not those that it would misread."""

    def mark(flag: str, paths: list[str]) -> None:
        if paths:
            git.fields("update-index", flag, "-z", "--stdin", paths=paths)

    hidden = hidden_paths(user)
    mark("--no-assume-unchanged", hidden)
    mark("--no-skip-worktree", hidden)
    if filter_keys(user):
        tracked = [row[2:] for row in git.fields("ls-files", "-z", "-t") if row[0] == "H"]
        mark("--assume-unchanged", list(unedited(user, tracked)))


def _links_to_ignored_folders(user: Git, untracked: list[str], store: Store) -> list[str]:
    """A pattern that ends in a slash matches no link, so git is asked about real folders."""
    root = user.folder
    links = [p for p in untracked if os.path.islink(root / p) and not os.path.isfile(root / p)]
    if not links:
        return []
    model = store.folder / f"folders-{uuid4().hex}"
    for link in links:
        (model / link).mkdir(parents=True)
    for rules in {parent / ".gitignore" for link in links for parent in Path(link).parents}:
        if (root / rules).is_file():
            shutil.copyfile(root / rules, model / rules)
    variables = {"GIT_DIR": user.line("rev-parse", "--absolute-git-dir"), "GIT_WORK_TREE": "."}
    asked = os.fsencode("".join(f"./{link}\0" for link in links))
    done = Git(model, variables).attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=asked)
    return [path.removeprefix("./") for path in os.fsdecode(done.stdout).split("\0")[:-1]]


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
        refuse_conflicts(inner)
        tree, commit = write_working_tree(inner, store), inner.line("rev-parse", "HEAD")
        if tree != inner.tree_of("HEAD"):
            commit = store.commit(tree, commit, "Working tree")
        git.output("update-index", "--cacheinfo", f"{SUBMODULE},{commit},{path}")


def _inert_config(user: Git) -> dict[str, str]:
    """Variables that turn off each content filter, and what would keep a file from `git add`."""
    config = {key: "false" if key.endswith(".required") else "" for key in filter_keys(user)}
    for key in ("splitIndex", "safecrlf", "sparseCheckout", "ignoreStat"):
        config[f"core.{key}"] = "false"
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(config))}
    for number, (key, value) in enumerate(config.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _open_for_writing() -> set[tuple[int, int]]:
    """`> report.json` is no part of the patch."""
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
