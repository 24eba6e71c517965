"""Which scripts make up a step, such as the build or the tests."""

import re
from typing import NamedTuple

from codegenie import Snapshot
from codegenie_node.project.delegation import only_delegates
from codegenie_node.project.manifest import Manifest, manifests
from codegenie_node.project.walk import dependencies_first

_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepublish", "prepare")
# It only refuses other package managers, and needs the network to do so.
_ONLY_ALLOW = re.compile(r"(npx|bunx|pnpm dlx)( -y| --yes)? only-allow(@\S+)? \w+")
_BUN_TEST_FILE = re.compile(r"[._](test|spec)\.[cm]?[jt]sx?$")
_NPM_PLACEHOLDER = 'echo "Error: no test specified" && exit 1'


class Script(NamedTuple):
    folder: str
    name: str | None
    """Its name in package.json; None for a command from the settings."""
    command: str

    def __str__(self) -> str:
        where = f" in {self.folder}" if self.folder else ""
        return f"the {self.name} script{where}" if self.name else f"`{self.command}`"


def scripts_for(snapshot: Snapshot, name: str, command: str | None = None) -> list[Script]:
    """`command` if there is one; else the root's script; else that of each workspace."""
    if command is not None:
        return [Script("", None, command)]
    found = [
        Script(manifest.folder, name, manifest.scripts[name])
        for manifest in _in_build_order(snapshot)
        if _has_script(manifest, name)
        and not only_delegates(snapshot, manifest.folder, manifest.scripts[name])
    ]
    if name == "test" and runs_bun_test_unasked(snapshot):
        return [Script("", None, "bun test")]
    return [script for script in found if not script.folder] or found


def _has_script(manifest: Manifest, name: str) -> bool:
    return manifest.scripts.get(name, "").strip() not in ("", _NPM_PLACEHOLDER)


def runs_bun_test_unasked(snapshot: Snapshot) -> bool:
    """`bun test` needs no script, so many who use it have none."""
    if not _uses_bun(snapshot) or any(_has_script(m, "test") for m in manifests(snapshot)):
        return False
    paths = [path for path in snapshot.paths if _BUN_TEST_FILE.search(path)]
    paths = [path for path in paths if path in snapshot and "node_modules/" not in path]
    snapshot.preload(paths)
    return any(b"bun:test" in snapshot.read(path) for path in paths)


def _uses_bun(snapshot: Snapshot) -> bool:
    declared = [str(root.data.get("packageManager")) for root in manifests(snapshot)[:1]]
    locked = "bun.lock" in snapshot or "bun.lockb" in snapshot
    return any(field.startswith("bun@") or (locked and "@" not in field) for field in declared)


def install_scripts(snapshot: Snapshot) -> list[Script]:
    """The project's own scripts that an install runs."""
    return [
        Script(manifest.folder, name, manifest.scripts[name])
        for manifest in _in_build_order(snapshot)
        for name in _INSTALL_SCRIPTS
        # Running `install` runs its pre and post scripts too.
        if name in manifest.scripts
        and not (name == "prepublish" and _uses_bun(snapshot))
        and not only_delegates(snapshot, manifest.folder, manifest.scripts[name])
        and not _ONLY_ALLOW.fullmatch(manifest.scripts[name])
        and not (name in ("preinstall", "postinstall") and "install" in manifest.scripts)
    ]


def _in_build_order(snapshot: Snapshot) -> list[Manifest]:
    """The workspaces, each after those that it depends on, then the root."""
    every = manifests(snapshot)
    workspaces = {manifest.path: manifest for manifest in every[1:]}
    by_name = {manifest.name: manifest.path for manifest in every[1:]}
    graph = {
        path: [by_name[name] for name in manifest.dependencies if name in by_name]
        for path, manifest in workspaces.items()
    }
    return [*(workspaces[path] for path in dependencies_first(graph)), *every[:1]]
