"""A scratch git repository that reads the user's objects and keeps new ones to itself."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from codegenie.errors import CodegenieError
from codegenie.git.command import NO_USER_CONFIG, Git

SYMLINK = "120000"
SUBMODULE = "160000"
# What the checks read must be what lands on disk, so only line endings may be converted.
_NO_CONVERSIONS = "* -filter -ident -working-tree-encoding\n"
_PARTIAL = (
    "This is a partial clone, and codegenie fetches nothing. To complete it, run "
    "`git fetch --refetch --no-filter`, or clone it without --filter."
)
_IDENTITY = {
    f"GIT_{role}_{name}": value
    for role in ("AUTHOR", "COMMITTER")
    for name, value in (("NAME", "codegenie"), ("EMAIL", "codegenie@localhost"))
}


class TreeEntry(NamedTuple):
    mode: str
    blob: str
    size: int


def create_git_dir(folder: Path, object_format: str) -> None:
    """What `git init` would write, without hooks or templates."""
    for name in ("objects/info", "objects/pack", "refs", "info"):
        (folder / name).mkdir(parents=True)
    (folder / "HEAD").write_text("ref: refs/heads/main\n")
    (folder / "info/attributes").write_text(_NO_CONVERSIONS)
    if object_format != "sha1":
        (folder / "config").write_text(
            f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {object_format}\n"
        )


class Store:
    def __init__(self, folder: Path, borrowed: Sequence[Path], object_format: str) -> None:
        self.folder = folder
        self.objects = folder / "objects"
        self.object_format = object_format
        self.memo: dict[str, Any] = {}
        create_git_dir(folder, object_format)
        partial = any(any(objects.glob("pack/*.promisor")) for objects in borrowed)
        variables = {**NO_USER_CONFIG, "GIT_DIR": str(folder)}
        self.git = Git(folder, variables, _PARTIAL if partial else "")
        self.borrow(borrowed)

    def borrow(self, object_folders: Iterable[Path]) -> None:
        with (self.objects / "info/alternates").open("ab") as alternates:
            alternates.writelines(os.fsencode(folder) + b"\n" for folder in object_folders)

    def has_commit(self, commit: str) -> bool:
        return self.git.attempt("cat-file", "-e", f"{commit}^{{commit}}").ok

    def entries(self, revision: str) -> dict[str, TreeEntry]:
        found = {}
        for row in self.git.fields("ls-tree", "-r", "-z", "--long", revision):
            facts, _, path = row.partition("\t")
            mode, _, blob, size = facts.split()
            found[path] = TreeEntry(mode, blob, int(size) if size.isdecimal() else 0)
        return found

    def read(self, blobs: list[str]) -> list[bytes]:
        request = "".join(f"{blob}\n" for blob in blobs).encode()
        answer = self.git.output("cat-file", "--batch", stdin=request)
        contents, start = [], 0
        for blob in blobs:
            body = answer.index(b"\n", start) + 1
            size = answer[start:body].split()[-1]
            if not size.isdigit():
                raise CodegenieError(
                    f"This clone lacks some of the files' contents (object {blob[:12]}).",
                    self.git.remedy or "Run `git fsck` to find the damage, or clone it again.",
                )
            contents.append(answer[body : body + int(size)])
            start = body + int(size) + 1
        return contents

    @contextmanager
    def index(self, revision: str | None = None) -> Iterator[Git]:
        """git with an index of its own, which holds `revision` or nothing."""
        path = self.folder / f"index-{uuid4().hex}"
        git = self.git.with_env(GIT_INDEX_FILE=str(path))
        try:
            if revision:
                git.output("read-tree", revision)
            yield git
        finally:
            path.unlink(missing_ok=True)

    def commit(self, tree: str, parent: str, message: str, **author: str) -> str:
        """`author` holds git's GIT_AUTHOR_* and GIT_COMMITTER_* variables."""
        git = self.git.with_env(**(_IDENTITY | author))
        return git.line("commit-tree", "-p", parent, tree, stdin=message.encode())
