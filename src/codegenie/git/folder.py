"""A project's files as they are on disk, for commands that only read them."""

import hashlib
import os
from collections.abc import Iterable
from copy import copy
from functools import cached_property
from pathlib import Path

from codegenie.errors import CodegenieError
from codegenie.git.command import Git
from codegenie.git.snapshot import Snapshot
from codegenie.git.store import SUBMODULE
from codegenie.text import missing_path


class FolderSnapshot(Snapshot):
    """It needs no repository and no commit, so it can't be compared or checked out.

    `paths` leaves out the folders named in `skip`. A file that git ignores is
    included; one behind a link that leads out of the repository, or the plain folder, is not.
    """

    def __init__(self, project: str | os.PathLike[str], skip: Iterable[str] = ()) -> None:
        self._folder = Path(project).resolve()
        if not os.path.isdir(self._folder):
            raise no_folder(project)
        self._skip = {".git", *skip}
        self._root = _repository_root(self._folder) or self._folder
        self._prefix = "".join(f"{part}/" for part in self._folder.relative_to(self._root).parts)
        self.label = "working tree"
        self.memo = {}

    @property
    def folder(self) -> Path:
        return self._folder

    @cached_property
    def paths(self) -> tuple[str, ...]:
        found: list[str] = []
        for parent, folders, names in os.walk(self._folder):
            folders[:] = [f for f in folders if f not in self._skip]
            prefix = "" if parent == str(self._folder) else os.path.relpath(parent, self._folder)
            found += (os.path.join(prefix, name) for name in names)
        return tuple(sorted(found))

    def __contains__(self, path: str) -> bool:
        return self._real(path) is not None

    def blob(self, path: str) -> str | None:
        return hashlib.sha256(self.read(path)).hexdigest() if path in self else None

    def size(self, path: str) -> int:
        return self._existing(path).stat().st_size

    def read(self, path: str) -> bytes:
        self._refuse_large(path)
        try:
            return self._existing(path).read_bytes()
        except OSError as error:
            raise CodegenieError(f"Can't read {self._folder / path}: {error.strerror}.") from None

    def within(self, folder: str) -> "FolderSnapshot":
        inner, start = copy(self), f"{folder.rstrip('/')}/"
        inner._folder, inner._prefix = self._folder / folder, self._prefix + start
        inner.paths = tuple(p.removeprefix(start) for p in self.paths if p.startswith(start))
        vars(inner).pop("ignored_folders", None)
        return inner

    @cached_property
    def ignored_folders(self) -> tuple[str, ...]:
        """Those of which git ignores all, each ending in a slash."""
        if not os.path.exists(self._root / ".git"):
            return ()
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        listed = Git(self._folder).line_or_none(*listing) or ""
        return tuple(path for path in listed.split("\0") if path.endswith("/"))

    def not_checked_out(self) -> tuple[list[str], list[str]]:
        """The files that a sparse checkout leaves out, and the submodules that are empty."""
        git_dir = self._root / ".git"
        signs = git_dir / "info/sparse-checkout", self._root / ".gitmodules"
        if not (git_dir.is_file() or any(map(os.path.exists, signs))):
            return [], []
        listed = Git(self._folder).line_or_none("ls-files", "-z", "-t", "--stage") or ""
        files, submodules = [], []
        for facts, _, path in (row.partition("\t") for row in listed.split("\0") if row):
            if facts[2:].startswith(SUBMODULE):
                submodules += [path] * (not os.path.exists(self._folder / path / ".git"))
            elif facts[0] == "S" and not os.path.lexists(self._folder / path):
                files.append(path)
        return files, submodules

    def preload(self, paths: Iterable[str]) -> None:
        """A disk needs no batching."""

    def _real(self, path: str) -> Path | None:
        if "\0" in path:
            return None
        real = Path(os.path.realpath(self._folder / path))
        return real if real.is_relative_to(self._root) and os.path.isfile(real) else None

    def _existing(self, path: str) -> Path:
        real = self._real(path)
        if real is None:
            raise CodegenieError(
                f"{self._folder / path} is not a file within {self._root}.",
                "If it is a symbolic link, point it at a file there.",
            )
        return real


def no_folder(project: str | os.PathLike[str]) -> CodegenieError:
    problem = f"{missing_path(os.fspath(project))} is not a folder."
    return CodegenieError(problem, "Pass the project's folder.")


def _repository_root(folder: Path) -> Path | None:
    """None also where the repository around `folder` ignores it."""
    root = next((f for f in (folder, *folder.parents) if os.path.exists(f / ".git")), None)
    if root in (None, folder):
        return root
    not_ignored = Git(folder).attempt("check-ignore", "--quiet", ".").exit_code == 1
    return root if not_ignored else None
