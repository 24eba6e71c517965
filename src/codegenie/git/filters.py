"""Files under a content filter, such as Git LFS. A filter is a command, so none is ever run."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from codegenie.git.command import Git

_RECORDED = re.compile(
    r"(?P<path>[^\0]+)\0  ctime: .*\n  mtime: (?P<seconds>\d+):(?P<nanoseconds>\d+)\n"
    r"(?:  .*\n)*?  size: (?P<size>\d+)\t.*\n"
)
_MAX_POINTER_BYTES = 1024


def filter_keys(user: Git) -> list[str]:
    """Each key of git's configuration that belongs to a filter."""
    keys = user.line_or_none("config", "--name-only", "--get-regexp", r"^filter\.")
    return (keys or "").splitlines()


def filtered(user: Git, paths: Iterable[str]) -> dict[str, str]:
    """The filter of each of `paths` that has one on this machine."""
    known = {key.removeprefix("filter.").rpartition(".")[0] for key in filter_keys(user)}
    if not known:
        return {}
    fields = user.fields("check-attr", "-z", "--stdin", "filter", paths=paths)
    pairs = zip(fields[::3], fields[2::3], strict=True)
    return {path: name for path, name in pairs if name in known}


def unedited(user: Git, paths: Iterable[str]) -> Iterator[str]:
    """The filtered files among `paths` that differ from the index only by the filter's doing."""
    if not (filters := filtered(user, paths)):
        return
    for recorded in _RECORDED.finditer(user.line("ls-files", "-z", "--debug") + "\n"):
        path = recorded["path"]
        if path not in filters or not os.path.lexists(user.folder / path):
            continue
        status = (user.folder / path).lstat()
        written = int(recorded["seconds"]) * 10**9 + int(recorded["nanoseconds"])
        untouched = (status.st_mtime_ns, status.st_size) == (written, int(recorded["size"]))
        in_lfs = filters[path] == "lfs" and stat.S_ISREG(status.st_mode)
        if untouched or (in_lfs and _is_pointed_at(user, path)):
            yield path


def _is_pointed_at(user: Git, path: str) -> bool:
    blob = f":0:{path}"
    size = user.line_or_none("cat-file", "-s", blob)
    if size is None or int(size) > _MAX_POINTER_BYTES:
        return False
    return f"\noid sha256:{_digest(user.folder / path)}\n" in user.line("cat-file", "blob", blob)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
