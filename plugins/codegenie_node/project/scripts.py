"""Which scripts make up a step, such as the build or the tests."""

import re
from typing import NamedTuple

from codegenie import Snapshot
from codegenie_node.project.manifest import Manifest, manifests
from codegenie_node.project.walk import dependencies_first

_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepublish", "prepare")
# It only refuses other package managers, and needs the network to do so.
_ONLY_ALLOW = re.compile(r"(npx|pnpm dlx)( -y| --yes)? only-allow(@\S+)? \w+")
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
        if manifest.scripts.get(name, "").strip() not in ("", _NPM_PLACEHOLDER)
    ]
    return [script for script in found if not script.folder] or found


def install_scripts(snapshot: Snapshot) -> list[Script]:
    """The project's own scripts that an install runs."""
    return [
        Script(manifest.folder, name, manifest.scripts[name])
        for manifest in _in_build_order(snapshot)
        for name in _INSTALL_SCRIPTS
        # Running `install` runs its pre and post scripts too.
        if name in manifest.scripts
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
