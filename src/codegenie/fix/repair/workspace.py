"""Which of a snapshot's files a model may see, and which it may write."""

import os
import posixpath
from collections.abc import Callable, Iterator
from functools import cached_property

from codegenie.fix.repair.secrets import is_secret_file
from codegenie.git import Repository, Snapshot
from codegenie.text import printable

MAX_FILE_BYTES = 1024 * 1024
_MAX_PATH_BYTES = 240
_REGULAR = ("100644", "100755")


class Workspace:
    """Paths start at the project's folder."""

    def __init__(
        self, repository: Repository, snapshot: Snapshot, protection: Callable[[str], str | None]
    ) -> None:
        self.snapshot = snapshot
        self._repository = repository
        self._protection = protection
        self._entries = repository.store.entries(snapshot.commit)
        self._ignored: dict[str, bool] = {}

    def from_root(self, path: str) -> str:
        """The path that a gate's finding gives from the repository's root."""
        return posixpath.relpath(f"/{path}", f"/{self._repository.prefix}")

    def is_private(self, path: str) -> bool:
        """Whether nothing of the file may be sent, not even a message about it."""
        return is_secret_file(path) or self._is_link(path) or self._is_ignored(path)

    def secret_texts(self) -> Iterator[str]:
        """From the whole repository, since the project's tests can read and print all of it."""
        for path in map(self.from_root, filter(is_secret_file, self._entries)):
            if path in self.snapshot and self.snapshot.size(path) <= MAX_FILE_BYTES:
                yield self.snapshot.text(path)

    def may_show(self, path: str) -> bool:
        entry = self._entries.get(self.snapshot.repository_path(path))
        fits = entry is not None and entry.size <= MAX_FILE_BYTES
        return fits and _is_plain(path) and not self.is_private(path)

    def why_not_writable(self, path: str) -> str | None:
        if not _is_plain(path):
            return "is not a plain path within the project"
        name = self.snapshot.repository_path(path)
        if self._is_link(path):
            return "is, or lies behind, a link, a submodule or another file"
        if is_secret_file(path):
            return "may hold secrets"
        # Before the plugin is asked, since it may parse the file.
        if name in self._entries and self._entries[name].size > MAX_FILE_BYTES:
            return f"is over {MAX_FILE_BYTES >> 20} MiB"
        if what := self._protection(path):
            return f"is {what}"
        if self._is_ignored(path):
            return "is ignored by git"
        if name in self._entries:
            return None
        spelled = (self._spellings.get(part.casefold(), part) == part for part in _lineage(name))
        if name.casefold() in self._spellings or not all(spelled):
            return "is a folder, or differs from another path only in case"
        return None

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {part.casefold(): part for name in self._entries for part in _lineage(name)}

    def _is_link(self, path: str) -> bool:
        *folders, name = _lineage(self.snapshot.repository_path(path))
        odd = name in self._entries and self._entries[name].mode not in _REGULAR
        return odd or any(folder in self._entries for folder in folders)

    def _is_ignored(self, path: str) -> bool:
        """A committed file counts too. So does one that git can't answer for."""
        if path not in self._ignored:
            name = os.fsencode(f"./{self.snapshot.repository_path(path)}\0")
            flags = ("--no-index", "--stdin", "-z")
            done = self._repository.git.attempt("check-ignore", *flags, stdin=name)
            self._ignored[path] = done.exit_code != 1
        return self._ignored[path]


def _is_plain(path: str) -> bool:
    if printable(path) != path or set(path) & set("\\:\t\n") or not path.isprintable():
        return False
    parts = path.split("/")
    sound = all(part and part == part.strip() and not part.endswith(".") for part in parts)
    is_gits = {".git", "git~1"}.intersection(path.lower().split("/"))  # NTFS knows it by both
    return sound and not is_gits and len(path.encode()) <= _MAX_PATH_BYTES


def _lineage(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[: count + 1]) for count in range(len(parts))]
