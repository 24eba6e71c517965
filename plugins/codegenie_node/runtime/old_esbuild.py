"""Before 0.13, esbuild's install script fetches its program, which no lockfile lists."""

import shutil
import tempfile
from pathlib import Path

from codegenie import Snapshot
from codegenie_node.managers.protocol import manager_of
from codegenie_node.project.semver import satisfies
from codegenie_node.runtime.node import tools_of
from codegenie_node.runtime.sandbox import Access, Sandbox

_OLD = ">=0.8 <0.13"
_PACKAGES = {"linux-x64": "esbuild-linux-64", "linux-arm64": "esbuild-linux-arm64"}


def with_old_esbuild(sandbox: Sandbox) -> Access:
    """Downloads each program into the cache where that script looks first. Raises StepFailed."""
    old = _old_versions(sandbox.snapshot)
    name = _PACKAGES.get(sandbox.downloaded.node.platform)
    if not (old and name):
        return Access()
    cache = Path(tempfile.mkdtemp(dir=sandbox.context.scratch, prefix="cache-"))
    (cache / "esbuild/bin").mkdir(parents=True)
    for spec in (f"{name}@{version}" for version in old):
        folder = sandbox.context.shared(tools_of).package(spec) / "node_modules" / name
        shutil.copyfile(folder / "bin/esbuild", cache / "esbuild/bin" / spec)
    return Access(env={"XDG_CACHE_HOME": str(cache)}, writable=[cache])


def _old_versions(snapshot: Snapshot) -> set[str]:
    manager = manager_of(snapshot)
    path = manager.lockfile_path(snapshot)
    # A search takes far less time than parsing.
    lockfile = path and b"esbuild" in snapshot.read(path) and manager.read_lockfile(snapshot)
    packages = lockfile.packages.values() if lockfile else ()
    return {p.version for p in packages if p.name == "esbuild" and satisfies(p.version, _OLD)}
