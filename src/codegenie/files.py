"""Reading files as people save them, and writing files so that no reader sees half of one."""

import codecs
import errno
import json
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from codegenie.errors import CodegenieError

MAX_NESTING = 200
ROOT = Path("/")
_CONFLICT = re.compile(r"\n(?:<{7}|>{7})(?: |\n|$)")
_MAX_LINKS = 40
_FEW_FILES = 100
_DELETERS = 16


def decode(data: bytes) -> str:
    """The text of a file, without its byte order mark and with LF line endings."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig", "replace").replace("\r\n", "\n")


def refuse_conflict(text: str, name: str) -> None:
    """Raise if a merge has left its markers in `text`. The error calls the file `name`."""
    if marker := _CONFLICT.search(f"\n{text}"):
        line = text.count("\n", 0, marker.start()) + 1
        raise CodegenieError(
            f"{name} has the markers of a merge conflict, at line {line}.",
            "Resolve the conflict. For a lockfile, take one side and run the install again.",
        )


def parse_json_object(text: str, name: str) -> dict[str, Any]:
    """The JSON object in `text`. Errors call the file `name`."""
    too_deep = CodegenieError(f"{name} is nested more than {MAX_NESTING} levels deep.")
    try:
        value = json.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        refuse_conflict(text, name)
        raise CodegenieError(f"{name} is not valid JSON: {error}.", "Mend the file.") from None
    if not isinstance(value, dict):
        raise CodegenieError(f"{name} does not hold a JSON object.", "Mend the file.")
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for node in level
            for child in (node.values() if isinstance(node, dict) else node)
            if isinstance(child, dict | list)
        ]
        if not level:
            return value
    raise too_deep


def private_folder(folder: Path, variable: str) -> Path:
    """Create it for this user alone. `variable` is the one that would move it elsewhere."""
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise CodegenieError(
            f"Can't create the folder {folder}: {error.strerror}.",
            f"Set {variable} to a folder that you can write to.",
        ) from None
    return folder


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".writing-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
        os.replace(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise


def follow_links(path: str, view: Path = ROOT) -> tuple[str, dict[str, str]]:
    """The real path, and each link on the way there, in the file system whose root is `view`."""
    prefix = str(view).rstrip("/")
    real, rest = "/", path.split("/")
    crossed: dict[str, str] = {}
    for _ in range(_MAX_LINKS):
        while rest and not os.path.islink(prefix + real):
            real = os.path.normpath(os.path.join(real, rest.pop(0)))
        if not os.path.islink(prefix + real):
            return real, crossed
        target = crossed[real] = os.readlink(prefix + real)
        real = "/" if os.path.isabs(target) else os.path.dirname(real)
        rest[:0] = target.split("/")
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)


def resolve(path: Path, view: Path = ROOT) -> Path:
    """`path`, which lies under `view`, without links. No link leads out of `view`."""
    real, _ = follow_links(str(path.absolute().relative_to(view)), view)
    return view / real.lstrip("/")


def read_within(root: Path, path: Path, limit: int, view: Path = ROOT) -> bytes | None:
    """Read a file that untrusted code could have replaced.

    None unless it is a regular file of at most `limit` bytes that really lies under `root`.
    """
    try:
        real = resolve(path, view)
        status = real.stat()
        fits = stat.S_ISREG(status.st_mode) and status.st_size <= limit
        return real.read_bytes() if fits and real.is_relative_to(resolve(root, view)) else None
    except OSError:
        return None


def remove(path: Path) -> None:
    """Delete whatever is at `path`, read-only folders included, without following links."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    _remove_in_parallel(path)
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    path.chmod(0o700)
    for folder, names, _ in os.walk(path):
        for child in (Path(folder, name) for name in names):
            if not child.is_symlink():
                child.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


def _remove_in_parallel(root: Path) -> None:
    """Where a disk discards freed blocks, each deletion waits for it. This overlaps the waits."""
    levels: list[list[str]] = [[str(root)]]
    files: list[str] = []
    while levels[-1]:
        levels.append([])
        for folder in levels[-2]:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    found = levels[-1] if entry.is_dir(follow_symlinks=False) else files
                    found.append(entry.path)
    if len(files) < _FEW_FILES:
        return

    def delete(how: Callable[[str], None], paths: list[str]) -> None:
        for path in paths:
            with suppress(OSError):
                how(path)

    with ThreadPoolExecutor(_DELETERS) as pool:
        for how, paths in [(os.unlink, files), *((os.rmdir, level) for level in reversed(levels))]:
            batches = [paths[start : start + 16] for start in range(0, len(paths), 16)]
            list(pool.map(partial(delete, how), batches))
