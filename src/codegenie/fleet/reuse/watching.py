"""Which files a scan of a folder depends on, and whether they are still as they were.

A folder's own times change when a name in it comes or goes, so the files that were not read need
no look.
"""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from codegenie.git.command import Git
from codegenie.git.folder import FolderSnapshot

_SECOND_NS = 1_000_000_000
_TICK_NS = 20_000_000
_OF_GIT = ("config", "index", "info/exclude", "info/sparse-checkout")


class WatchedFolder(FolderSnapshot):
    """It notes each path that it, or a snapshot `within` it, is asked for."""

    def __init__(self, project: Path, skip: Iterable[str]) -> None:
        self._began_ns = time.time_ns()
        self._asked: set[str] = set()
        super().__init__(project, skip)

    def _real(self, path: str) -> Path | None:
        if "\0" not in path:
            self._asked.add(f"{self._folder}/{path}")
        return super()._real(path)

    def watched(self) -> list[bytes]:
        folders, files = set(), set(self._deciding_what_git_ignores())
        for parent, inner, names in os.walk(self._folder):
            inner[:] = set(inner) - self._skip
            folders.add(parent)
            files.update(f"{parent}/{name}" for name in {".gitignore", ".git"}.intersection(names))
        files |= self._asked
        unseen = (p for p in files if os.path.dirname(p) not in folders or os.path.lexists(p))
        return sorted(map(os.fsencode, {*folders, *unseen}))

    def state_if_still(self, watched: Sequence[bytes]) -> str | None:
        """None if any may have changed since this was made, even within a tick of the clock."""
        statuses = list(map(_status, watched))
        for *_, changed in filter(None, statuses):
            tick = _TICK_NS if changed % _SECOND_NS else 2 * _SECOND_NS
            if changed > self._began_ns - tick:
                return None
        return _digest(statuses)

    def _deciding_what_git_ignores(self) -> Iterator[str]:
        for folder in (self._folder, *self._folder.parents):
            yield f"{folder}/.gitignore"
            if os.path.isdir(own := f"{folder}/.git"):
                yield from (f"{own}/{name}" for name in _OF_GIT)
            else:
                yield own
            if os.path.isfile(own):
                yield from (str(Git(folder).path_of(name)) for name in _OF_GIT)
            if os.path.exists(own):
                yield f"{folder}/.gitmodules"
                break


def state_of(watched: Sequence[bytes]) -> str:
    return _digest(list(map(_status, watched)))


def _status(path: bytes) -> tuple[int, int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(statuses: object) -> str:
    return hashlib.sha256(ascii(statuses).encode()).hexdigest()


def users_ignores() -> str:
    """The rules that the user has given git for every repository."""
    named = Git(Path("/")).line_or_none("config", "--path", "--get", "core.excludesFile")
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/ignore")
    try:
        return ascii(Path(named or usual).read_bytes())
    except OSError:
        return ""
