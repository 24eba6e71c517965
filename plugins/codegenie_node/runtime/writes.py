"""Keeping a patch's scripts from changing how it is judged.

What they have written is told by change times, which no script can set.
"""

import os
import posixpath
import re
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from codegenie import Change, Snapshot
from codegenie.ext import resolve
from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.protocol import SETTINGS_FILES, manager_of
from codegenie_node.project import npmrc
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import TYPESCRIPT, is_declaration, is_test_path
from codegenie_node.runtime.checkout import Checkout

OUTPUT_FOLDER = re.compile(r"(^|/)(dist|build|out|lib)/")
_SETTINGS_FILE = re.compile(
    r"(^|/)(package\.json|[jt]sconfig[^/]*|\.[^/]*rc[^/]*|[^/]*\.config\.\w+)$"
)
_LONGEST_CLOCK_TICK_S = 2


def trust_settings(base: Snapshot, checkout: Checkout) -> None:
    """Take out of the package managers' settings what a patch or a script may not set."""
    snapshot = checkout.snapshot
    for manifest in manifests(snapshot):
        path = posixpath.join(manifest.folder, npmrc.NPMRC)
        trusted = npmrc.for_scripts(base, snapshot, path)
        if npmrc.parse_npmrc((checkout.read(path) or b"").decode(errors="replace")) != trusted:
            checkout.write(path, npmrc.format_npmrc(trusted).encode())
    for path, content in manager_of(snapshot).trusted_settings(base, snapshot):
        if checkout.read(path) != content:
            checkout.clear(path) if content is None else checkout.write(path, content)


def changes_trusted_settings(changes: Iterable[Change]) -> bool:
    """Then the head runs with other settings than the same files would have as a base."""
    paths = (path for change in changes for path in (change.old, change.new) if path)
    return any(posixpath.basename(path) in SETTINGS_FILES for path in paths)


def is_judged(path: str) -> bool:
    """Sources, tests and settings, as against committed output that a build may refresh."""
    if path.endswith(TYPESCRIPT) and not is_declaration(path):
        return True
    judges = is_test_path(path) or is_declaration(path) or _SETTINGS_FILE.search(path)
    return bool(judges) and not OUTPUT_FOLDER.search(path)


def may_be_output(path: str) -> bool:
    """A test or a setting that `is_judged` leaves out only for the name of its folder."""
    if not OUTPUT_FOLDER.search(path) or path.endswith(TYPESCRIPT) or "node_modules/" in path:
        return False
    return is_test_path(path) or bool(_SETTINGS_FILE.search(path))


class ScriptWrites:
    """Watches a checkout from the moment when untrusted code first runs in it."""

    def __init__(self, checkout: Checkout, downloaded: Downloaded) -> None:
        self._checkout = checkout
        self._downloaded = downloaded
        self._started: int | None = None

    @property
    def have_begun(self) -> bool:
        """Whether any script has run."""
        return self._started is not None

    def start(self) -> None:
        if self._started is None:
            self._started = moment(self._checkout)

    def paths(self) -> set[str]:
        """Files that scripts have added, or made to differ from what was downloaded."""
        if self._started is None:
            return set()
        return {
            path
            for path in written_since(self._checkout, self._started, dependencies=True)
            if path not in self._checkout.snapshot and not self._is_as_downloaded(path)
        }

    def touched(self, path: str) -> bool:
        """Whether a script has written or deleted a committed file, whatever that now holds."""
        if self._started is None:
            return False
        try:
            return os.lstat(self._checkout.project / path).st_ctime_ns >= self._started
        except OSError:
            return True

    def binaries(self) -> Callable[[str], bool]:
        """A test of whether a path leads to a native program that a script has written."""
        checkout, written = self._checkout, cache(self.paths)

        def is_new_binary(path: str) -> bool:
            project = checkout.seen(checkout.project)
            real = written() and os.path.relpath(resolve(project / path, checkout.view), project)
            return real in written() and b"\0" in (checkout.read(real) or b"")[:100]

        return is_new_binary

    def _is_as_downloaded(self, path: str) -> bool:
        original = self._downloaded.project / path
        copy = self._checkout.seen(self._checkout.project / path)
        if original.is_symlink():
            return copy.is_symlink() and copy.readlink() == original.readlink()
        return original.is_file() and original.read_bytes() == self._checkout.read(path)


def moment(checkout: Checkout) -> int:
    """One that is later than every write so far, for `written_since`."""
    probe = checkout.root.parent / f"{checkout.root.name}.clock"
    probe.touch()
    first, deadline = probe.stat().st_ctime_ns, time.monotonic() + _LONGEST_CLOCK_TICK_S
    while probe.stat().st_ctime_ns == first and time.monotonic() < deadline:
        time.sleep(0.001)
        probe.touch()
    return probe.stat().st_ctime_ns


def written_since(checkout: Checkout, since: int, *, dependencies: bool) -> Iterator[str]:
    """The files and links that have been written since a `moment`."""
    left_out = (".git",) if dependencies else (".git", "node_modules")
    for path, entry in _walk(checkout, checkout.project, left_out):
        if not entry.is_dir(follow_symlinks=False):
            status = entry.stat(follow_symlinks=False)
            # An overlay records a deletion as a device.
            if status.st_ctime_ns >= since and not stat.S_ISCHR(status.st_mode):
                yield path


def is_untouched(checkout: Checkout, since: int) -> bool:
    """Whether nothing at all has changed since a `moment`. A deletion shows in its folder."""
    statuses = (entry.stat(follow_symlinks=False) for _, entry in _walk(checkout, checkout.root))
    every = chain([checkout.seen(checkout.root).lstat()], statuses)
    return all(status.st_ctime_ns < since for status in every)


def _walk(
    checkout: Checkout, start: Path, left_out: Collection[str] = ()
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that scripts may have written, with its path from `start`."""
    pending = [("", str(checkout.seen(start)))]
    while pending:
        folder, place = pending.pop()
        try:
            entries = list(os.scandir(place))
        except OSError:
            continue
        for entry in entries:
            yield folder + entry.name, entry
            if entry.is_dir(follow_symlinks=False) and entry.name not in left_out:
                pending.append((f"{folder}{entry.name}/", _written_part(checkout, entry)))


def _written_part(checkout: Checkout, folder: os.DirEntry[str]) -> str:
    """Of an overlay, only what it has set aside can have been written."""
    if checkout.overlays and folder.name == "node_modules":
        device = folder.stat(follow_symlinks=False).st_dev
        return str(checkout.overlays.written.get(device, folder.path))
    return folder.path
