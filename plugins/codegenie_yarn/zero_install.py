"""What a Berry install writes and a project may commit: its cache's archives, and the loaders."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_yarn.faults import Fault, commits
from codegenie_yarn.layout import LOADERS, Layout, layout_of
from codegenie_yarn.lockfile import LOCKFILE

_RECORD = "written.json"
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:(\w+)\n")
_FOR_ONE_PLATFORM = re.compile(r'resolution: "(.+)@npm:(.+)"\n(?: .*\n)*?  conditions:')


def record_files(download: ext.Download) -> None:
    """Note each file's id in git, which spares reading the committed one, and its SHA-256."""
    layout = layout_of(download.snapshot, download.toolchain.manager_version)
    digests = {}
    for path, content in _written(download.project, layout) if layout.own_cache else ():
        blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False)
        digests[path] = blob.hexdigest(), hashlib.sha256(content).hexdigest()
    (download.records / _RECORD).write_text(json.dumps(digests))


def faults(downloaded: ext.Downloaded, base: Snapshot) -> Iterator[Fault]:
    snapshot = downloaded.snapshot
    layout = layout_of(snapshot, downloaded.toolchain.manager_version)
    kept = _kept(snapshot, base, layout)
    if LOADERS[0] not in kept and any(path in snapshot for path in LOADERS):
        # Yarn loads what a project that has stopped its zero-installs leaves behind.
        before = _kept(base, base, layout_of(base, downloaded.toolchain.manager_version))
        left = (path for path in LOADERS if path in snapshot and path in before)
        yield from (Fault("is left over, and must be deleted", path) for path in left)
    if not kept:
        return
    digests = json.loads((downloaded.records / _RECORD).read_bytes())
    wanted = {path: digest for path, digest in digests.items() if path.startswith(kept)}
    for path, (blob, sha256) in wanted.items():
        if path not in snapshot:
            yield Fault("is missing", path)
        elif snapshot.blob(path) != blob and _sha256(snapshot, path) != sha256:
            yield Fault("is not what Yarn writes", path, snapshot.blob(path), sha256)
    for path in _committed(snapshot, layout):
        if path not in wanted:
            yield Fault("is not among what Yarn writes", path, snapshot.blob(path))


def is_kept(snapshot: Snapshot, version: str) -> bool:
    return bool(_kept(snapshot, snapshot, layout_of(snapshot, version)))


def changes(download: ext.Download) -> dict[str, bytes | None]:
    """What brings the committed files in line with this finished download."""
    snapshot = download.snapshot
    layout = layout_of(snapshot, download.toolchain.manager_version)
    kept = _kept(snapshot, snapshot, layout)
    digests = json.loads((download.records / _RECORD).read_bytes())
    # Yarn fetches these only for this machine, and whoever committed them may have another.
    locked = _FOR_ONE_PLATFORM.findall(snapshot.text(LOCKFILE))
    foreign = tuple(f"{layout.cache}/{n.replace('/', '-')}-npm-{v}-" for n, v in locked)
    files: dict[str, bytes | None] = {
        path: None
        for path in _committed(snapshot, layout)
        if path not in digests and not path.startswith((*foreign, f"{layout.unplugged}/"))
    }
    for path, (blob, sha256) in digests.items():
        same = path in snapshot and (
            snapshot.blob(path) == blob or _sha256(snapshot, path) == sha256
        )
        if path.startswith(kept) and not same:
            files[path] = (download.project / path).read_bytes()
    return files


def _written(project: Path, layout: Layout) -> Iterator[tuple[str, bytes]]:
    archives = (f"{layout.cache}/{file.name}" for file in (project / layout.cache).glob("*.zip"))
    for path in (*archives, *LOADERS):
        if (project / path).is_file():
            yield path, (project / path).read_bytes()


def _kept(snapshot: Snapshot, base: Snapshot, layout: Layout) -> tuple[str, ...]:
    """How the paths of the files that this project commits start."""
    if not layout.own_cache:  # every checkout then needs an install, which writes them anew
        return ()
    starts = [f"{layout.cache}/"] if commits(snapshot, base, f"{layout.cache}/", ".zip") else []
    if layout.pnp and commits(snapshot, base, LOADERS[:2], ""):
        starts += LOADERS
    return tuple(starts)


def _committed(snapshot: Snapshot, layout: Layout) -> Iterator[str]:
    """Yarn trusts a package that it finds unpacked, so those files count too."""
    for path in snapshot.paths:
        archive = posixpath.dirname(path) == layout.cache and path.endswith(".zip")
        if archive or (layout.pnp and (path in LOADERS or path.startswith(f"{layout.unplugged}/"))):
            yield path


def _sha256(snapshot: Snapshot, path: str) -> str:
    content = snapshot.text(path).encode() if path in LOADERS else snapshot.read(path)
    pointer = _LFS_POINTER.match(content) if path not in LOADERS else None
    return pointer[1].decode() if pointer else hashlib.sha256(content).hexdigest()
