"""Downloading a snapshot's dependencies where none of its code exists, and caching the result."""

import hashlib
import posixpath
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from codegenie import Snapshot
from codegenie.ext import cache_key, cached_folder, remove
from codegenie_node.managers.download import Downloaded, MappedToolchain, records_of
from codegenie_node.managers.inputs import failure_of, skeleton_files, write_skeleton
from codegenie_node.managers.protocol import lacks_lockfile, manager_of
from codegenie_node.managers.resolution import resolution_of
from codegenie_node.managers.toolchain import Tools
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.settings import InstallSettings

_FORMAT = 3


def download(
    snapshot: Snapshot, tools: Tools, settings: InstallSettings, *, plain: bool = False
) -> Downloaded:
    """From the cache, if it is there. `plain` insists on `node_modules`. Raises StepFailed."""
    manager = manager_of(snapshot)
    toolchain = manager.toolchain(snapshot, tools)
    downloaded = partial(Downloaded, snapshot=snapshot, node=tools.node, toolchain=toolchain)
    if isinstance(toolchain, MappedToolchain) and (plain or not settings.enabled):
        downloaded = partial(downloaded, toolchain=toolchain.plain, unwanted=toolchain.loaders)
        toolchain = toolchain.plain
    if not settings.enabled:
        nothing = Path(tempfile.mkdtemp(dir=tools.scratch))
        return downloaded(key="", project=nothing, folders=(), origin=nothing)
    private = resolution_of(snapshot, tools).files if lacks_lockfile(snapshot) else {}
    locked = snapshot.with_files(private) if private else snapshot
    files = skeleton_files(locked, manager)
    folders = sorted({posixpath.dirname(p) for p in files if posixpath.basename(p) == MANIFEST})
    kept = [posixpath.join(folder, "node_modules") for folder in folders]
    if isinstance(toolchain, MappedToolchain):
        kept = [*toolchain.folders, *toolchain.loaders]
    key = cache_key(
        _FORMAT,
        {snapshot.repository_path(p): hashlib.sha256(c).hexdigest() for p, c in files.items()},
        [manager.name, toolchain.manager_version, tools.node.version, tools.node.platform],
        tools.registries,
        kept,
        # Without a lockfile, the result depends on what has been published by now.
        manager.lockfile_path(locked) or str(tools.scratch) + time.strftime("%F"),
    )

    def fill(entry: Path) -> None:
        tools.progress(f"Downloading dependencies with {manager.name}")
        skeleton = write_skeleton(locked, files, entry / "skeleton", toolchain, tools)
        project = skeleton.project
        done = manager.download(
            replace(skeleton, timeout_s=settings.timeout_s, private=bool(private))
        )
        if not done.ok:
            raise failure_of(done, manager)
        for path in (path for path in kept if (project / path).exists()):
            target = entry / "tree" / snapshot.repository_path(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            (project / path).rename(target)
        (entry / "tree" / snapshot.repository_path("")).mkdir(parents=True, exist_ok=True)
        (entry / "origin").write_bytes(bytes(project))
        remove(skeleton.root)

    entry = tools.cleanup.enter_context(cached_folder("installs", key, fill))
    project = entry / "tree" / snapshot.repository_path("")
    installed = tuple(folder for folder in folders if (project / folder / "node_modules").is_dir())
    origin, records = Path((entry / "origin").read_text()), records_of(entry / "skeleton")
    return downloaded(
        key=key, project=project, folders=installed, origin=origin, records=records, private=private
    )
