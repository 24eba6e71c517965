"""A pnpm project, made ready for its scripts."""

import json
import os
import posixpath
from collections.abc import Callable, Iterator
from pathlib import Path

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_pnpm import settings

_BIN_FOLDERS = (
    ".bin",
    ".pnpm/node_modules/.bin",
    ".pnpm/*/node_modules/.bin",
    ".pnpm/*/node_modules/*/node_modules/.bin",
    ".pnpm/*/node_modules/@*/*/node_modules/.bin",
)


def relocate(downloaded: ext.Downloaded, project: Path) -> Iterator[tuple[str, bytes]]:
    """Each bin is a shell script that sets an absolute NODE_PATH."""
    for path, shim in _shims(downloaded):
        if bytes(downloaded.origin) in shim:
            yield path, shim.replace(bytes(downloaded.origin), bytes(project))
    yield from _injected_workspaces(downloaded)


def relink(
    downloaded: ext.Downloaded,
    read: Callable[[str], bytes | None],
    is_new_binary: Callable[[str], bool],
) -> Iterator[tuple[str, bytes]]:
    """A bin starts Node on its file, which a script such as esbuild's replaces by a binary."""
    for path, shim in _shims(downloaded):
        target = ext.shims.target_of(os.fsdecode(shim))
        if target and is_new_binary(posixpath.join(posixpath.dirname(path), target)):
            yield path, os.fsencode(ext.shims.without_node(os.fsdecode(read(path) or b"")))


def trusted_settings(base: Snapshot, snapshot: Snapshot) -> Iterator[tuple[str, bytes | None]]:
    for path in ext.settings_paths(snapshot, ext.PNPM_WORKSPACE):
        content = None
        if path in snapshot:
            trusted = settings.for_scripts(base, snapshot, path)
            as_it_is = trusted == settings.workspace_file(snapshot, path)
            content = snapshot.read(path) if as_it_is else json.dumps(trusted).encode()
        yield path, content


def _shims(downloaded: ext.Downloaded) -> Iterator[tuple[str, bytes]]:
    """The path and the content of each, as it was downloaded."""
    project = downloaded.project
    for folder in downloaded.folders:
        for pattern in _BIN_FOLDERS:
            for path in (project / folder / "node_modules").glob(f"{pattern}/*"):
                if path.is_file() and os.path.realpath(path) == str(path):
                    yield path.relative_to(project).as_posix(), path.read_bytes()


def _injected_workspaces(downloaded: ext.Downloaded) -> Iterator[tuple[str, bytes]]:
    """pnpm copied these from the skeleton, which had only their manifests."""
    record = downloaded.project / "node_modules/.modules.yaml"
    text = record.read_text() if record.is_file() else ""
    if "injectedDeps" not in text:
        return
    snapshot = downloaded.snapshot
    workspaces = {manifest.folder for manifest in ext.manifests(snapshot)[1:]}
    injected = ext.table(ext.parse_yaml_mapping(text, record.name), "injectedDeps")
    for folder in workspaces & injected.keys():
        paths = [p for p in snapshot.paths if p.startswith(f"{folder}/") and p in snapshot]
        snapshot.preload(paths)
        for copy in injected[folder]:
            if posixpath.normpath(copy).startswith("node_modules/"):
                for path in paths:
                    if (inside := path.removeprefix(f"{folder}/")) != ext.MANIFEST:
                        yield f"{copy}/{inside}", snapshot.read(path)
