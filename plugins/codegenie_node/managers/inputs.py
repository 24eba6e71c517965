"""A skeleton of a project: the files that its manager reads, and what a failure there means."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from codegenie import Completed, Snapshot
from codegenie_node.managers.download import Download
from codegenie_node.managers.misrouted import refuse_misrouted
from codegenie_node.managers.protocol import PackageManager
from codegenie_node.managers.toolchain import StepFailed, Toolchain, Tools
from codegenie_node.project import npmrc
from codegenie_node.project.manifest import MANIFEST, Manifest, manifests, read_manifest

_LOCAL_SPEC = re.compile(r"(?:file|link|portal):(.*)|(\.\.?/.*)")
_SCOPED_404 = re.compile(r"(?im)^(?=.*(?:404|not found)).*/@[\w.-]+(?:/|%2f)")


def skeleton_files(snapshot: Snapshot, manager: PackageManager) -> dict[str, bytes]:
    """What the manager must read to install, without a script that it could run."""
    own = manifests(snapshot)
    every = _with_local_dependencies(snapshot, own)
    # Local archives, and the content of local folders, which a manager may copy.
    paths = {path for manifest in every for path in _local_targets(manifest)}
    local = tuple(f"{manifest.folder}/" for manifest in every[len(own) :])
    paths |= {p for p in snapshot.paths if p.startswith(local) and "/node_modules/" not in p}
    paths = {path for path in (*paths, *manager.download_inputs(snapshot)) if path in snapshot}
    paths |= {manifest.path for manifest in own} | {manager.lockfile_path(snapshot) or MANIFEST}
    paths = {path for path in paths if posixpath.basename(path) != npmrc.NPMRC}
    snapshot.preload(paths)
    files = {path: snapshot.read(path) for path in paths}
    for manifest in own if manager.hashes_folders(snapshot) else every:
        data = {key: value for key, value in manifest.data.items() if key != "scripts"}
        files[manifest.path] = json.dumps(data, indent=2).encode()
        for path in _bins(manifest):  # a bin is linked only if its file exists
            if path in snapshot:
                files.setdefault(path, b"")
    return files | npmrc.as_file(npmrc.layout(snapshot))


def write_skeleton(
    snapshot: Snapshot, files: Mapping[str, bytes], root: Path, toolchain: Toolchain, tools: Tools
) -> Download:
    """Write `files` under the new folder `root`."""
    refuse_misrouted(snapshot, tools)
    for path, content in files.items():
        target = root / snapshot.repository_path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
    return Download(snapshot=snapshot, root=root, toolchain=toolchain, tools=tools)


def failure_of(done: Completed, manager: PackageManager) -> StepFailed:
    # Only a known fault of the project counts against it; an outage has too many faces to list.
    # A private registry may answer 404 to those who lack its credentials.
    known = not done.timed_out and not _SCOPED_404.search(done.output)
    if known and manager.project_faults.search(done.output):
        return StepFailed("download_failed", f"{manager.name} refused to install", done.output)
    summary = f"{manager.name} could not download the dependencies"
    return StepFailed("registry_unreachable", summary, done.output, patch_may_be_at_fault=False)


def _local_targets(manifest: Manifest) -> Iterator[str]:
    overrides = json.dumps([manifest.data.get(key) for key in ("overrides", "resolutions", "pnpm")])
    for spec in (*manifest.dependencies.values(), *re.findall(r'"([^"]*)"', overrides)):
        if local := _LOCAL_SPEC.fullmatch(spec):
            yield posixpath.normpath(posixpath.join(manifest.folder, local[1] or local[2] or ""))


def _with_local_dependencies(snapshot: Snapshot, own: Sequence[Manifest]) -> list[Manifest]:
    found = list(own)
    for manifest in found:
        for target in _local_targets(manifest):
            path = posixpath.normpath(f"{target}/{MANIFEST}")
            if path in snapshot and all(path != known.path for known in found):
                found.append(read_manifest(snapshot, path))
    return found


def _bins(manifest: Manifest) -> list[str]:
    single = manifest.data.get("bin")
    targets = [single] if isinstance(single, str) else manifest.strings("bin").values()
    return [posixpath.normpath(posixpath.join(manifest.folder, target)) for target in targets]
