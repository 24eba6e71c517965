"""A private lockfile for a project that keeps none. It never reaches a checkout or a commit."""

import hashlib
import json
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from codegenie import Snapshot
from codegenie.ext import cache_key, load_bytes, remove, store_bytes
from codegenie_node.managers.inputs import failure_of, skeleton_files, write_skeleton
from codegenie_node.managers.protocol import lacks_lockfile, manager_of
from codegenie_node.managers.toolchain import StepFailed, Tools
from codegenie_node.project.lockfile import LOCKFILES
from codegenie_node.project.manifest import SECTIONS, manifests
from codegenie_node.project.semver import satisfies
from codegenie_node.project.spec import parse_spec

KEPT_S = 15 * 60
_GROUP = "resolutions"
_FORMAT = 1
_FORCING = ("overrides", "resolutions", "pnpm", "catalog", "catalogs")

_Asked = tuple[str, str]
"""A workspace's folder, and the name of one of its dependencies."""


@dataclass(frozen=True)
class Resolution:
    files: dict[str, bytes]
    """The lockfile, by its name."""
    time: float
    """When the registry gave the oldest of these answers."""


def with_lockfile(snapshot: Snapshot, tools: Tools) -> Snapshot:
    """For reading: `snapshot`, with a private lockfile if it lacks one. Raises StepFailed."""
    if not lacks_lockfile(snapshot):
        return snapshot
    return snapshot.with_files(resolution_of(snapshot, tools).files)


def resolution_of(snapshot: Snapshot, tools: Tools) -> Resolution:
    """It stays the same throughout a run, and for a short while after. Raises StepFailed."""
    manager = manager_of(snapshot)
    files = skeleton_files(snapshot, manager)
    seed = _seed(snapshot, files, tools)
    asked = cache_key(
        _FORMAT,
        snapshot.repository_path(""),
        {path: hashlib.sha256(content).hexdigest() for path, content in files.items()},
        [manager.name, tools.registries, seed and seed.time],
    )
    if asked not in snapshot.memo:
        version = manager.toolchain(snapshot, tools).manager_version
        key = cache_key(asked, version, tools.node.for_tools.version, tools.node.platform)
        found = _stored(key)
        if found is None:
            tools.progress(f"Resolving the dependencies with {manager.name}")
            found = _resolve(snapshot, files, seed, tools)
            store_bytes(_GROUP, key, msgspec.msgpack.encode(found))
        snapshot.memo[asked] = found
    resolution: Resolution = snapshot.memo[asked]
    return resolution


def _stored(key: str) -> Resolution | None:
    data = load_bytes(_GROUP, key)
    found = msgspec.msgpack.decode(data, type=Resolution) if data else None
    return found if found and 0 <= time.time() - found.time < KEPT_S else None


def _seed(snapshot: Snapshot, files: Mapping[str, bytes], tools: Tools) -> Resolution | None:
    """The base's resolution, for a snapshot that asks for something else."""
    base, manager = tools.base, manager_of(snapshot)
    if not lacks_lockfile(base) or manager_of(base) is not manager:
        return None
    # Managers keep a locked version that an override once chose, even when that has gone.
    if skeleton_files(base, manager) == files or _forcing(base) != _forcing(snapshot):
        return None
    try:
        return resolution_of(base, tools)
    except StepFailed as failure:
        if failure.patch_may_be_at_fault:  # the patch may mend it
            return None
        raise


def _forcing(snapshot: Snapshot) -> list[object]:
    """What decides versions besides the manifests' ranges."""
    data = manifests(snapshot)[0].data
    workspaces = data.get("workspaces")
    inputs = manager_of(snapshot).download_inputs(snapshot)
    return [
        *map(data.get, _FORCING),
        workspaces if isinstance(workspaces, dict) else None,  # Bun has its catalogs there
        {path: snapshot.blob(path) for path in inputs if path in snapshot},
    ]


def _resolve(
    snapshot: Snapshot, files: Mapping[str, bytes], seed: Resolution | None, tools: Tools
) -> Resolution:
    if seed is None:
        return Resolution(_run(snapshot, files, tools), time.time())
    locked = seed.files
    # A new range that admits the base's version would keep it, but its users get the newest.
    if held := set(_held_back(snapshot, tools.base.with_files(locked))):
        newest = _versions(snapshot.with_files(_run(snapshot, files, tools)))
        exact = {asked: newest[asked] for asked in held if asked in newest}
        locked = _run(snapshot, {**files, **_pinned(snapshot, files, exact), **locked}, tools)
    return Resolution(_run(snapshot, {**files, **locked}, tools), seed.time)


def _held_back(snapshot: Snapshot, base: Snapshot) -> Iterator[_Asked]:
    before = {manifest.folder: manifest.dependencies for manifest in manifests(base)}
    lockfile = manager_of(base).read_lockfile(base)
    locked = list(lockfile.packages.values()) if lockfile else []
    for manifest in manifests(snapshot):
        for name, text in manifest.dependencies.items() - before.get(manifest.folder, {}).items():
            spec = parse_spec(text)
            wanted = spec.target if spec.kind == "range" else "*"
            copies = (package for package in locked if package.name == (spec.alias or name))
            if spec.from_registry and any(satisfies(copy.version, wanted) for copy in copies):
                yield manifest.folder, name


def _versions(resolved: Snapshot) -> dict[_Asked, str]:
    """For each direct dependency from a registry, a spec that admits only its locked release."""
    lockfile = manager_of(resolved).read_lockfile(resolved)
    if lockfile is None:
        return {}
    return {
        (folder, edge.name): package.version if package.name == edge.name else f"npm:{package}"
        for folder, edges in lockfile.importers.items()
        for edge in edges
        if edge.target and (package := lockfile.packages[edge.target]).source == "registry"
    }


def _pinned(
    snapshot: Snapshot, files: Mapping[str, bytes], exact: Mapping[_Asked, str]
) -> dict[str, bytes]:
    pinned = {}
    for manifest in manifests(snapshot):
        data = json.loads(files[manifest.path])
        for section in SECTIONS:
            for name, spec in manifest.strings(section).items():
                data[section][name] = exact.get((manifest.folder, name), spec)
        pinned[manifest.path] = json.dumps(data).encode()
    return pinned


def _run(snapshot: Snapshot, files: Mapping[str, bytes], tools: Tools) -> dict[str, bytes]:
    manager = manager_of(snapshot)
    root = Path(tempfile.mkdtemp(dir=tools.scratch, prefix="skeleton-"))
    skeleton = write_skeleton(snapshot, files, root, manager.toolchain(snapshot, tools), tools)
    done = manager.resolve(skeleton)
    if not done.ok:
        raise failure_of(done, manager)
    paths = (skeleton.project / name for name in LOCKFILES[manager.name])
    written = {path.name: path.read_bytes() for path in paths if path.is_file()}
    remove(root)
    return written
