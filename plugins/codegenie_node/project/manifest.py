"""A project's package.json files: the root's, and those of its workspaces."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from codegenie import CodegenieError, Snapshot
from codegenie.ext import parse_json_object
from codegenie_node.project.formats import managers_text, parse_yaml_mapping
from codegenie_node.project.paths import glob_matches

MANIFEST = "package.json"
PNPM_WORKSPACE = "pnpm-workspace.yaml"
SECTIONS = ("peerDependencies", "dependencies", "optionalDependencies", "devDependencies")


@dataclass(frozen=True)
class Manifest:
    path: str
    data: Mapping[str, Any]

    @property
    def folder(self) -> str:
        """Empty for the root."""
        return posixpath.dirname(self.path)

    @property
    def name(self) -> str | None:
        name = self.data.get("name")
        return name if isinstance(name, str) else None

    @property
    def scripts(self) -> dict[str, str]:
        return self.strings("scripts")

    @property
    def dependencies(self) -> dict[str, str]:
        """Every section's names and ranges. A later one of SECTIONS wins, as in npm."""
        return {name: spec for key in SECTIONS for name, spec in self.strings(key).items()}

    @property
    def installs_something(self) -> bool:
        """Whether it needs more than peers, which its users bring."""
        return any(self.strings(key) for key in SECTIONS if key != "peerDependencies")

    def strings(self, key: str) -> dict[str, str]:
        """The text values of the object under `key`."""
        table = self.data.get(key)
        items = table.items() if isinstance(table, dict) else ()
        return {name: value for name, value in items if isinstance(value, str)}


def read_manifest(snapshot: Snapshot, path: str = MANIFEST) -> Manifest:
    name = snapshot.describe(path)
    with snapshot.at_fault():
        data = parse_json_object(managers_text(snapshot, path), name)
        for key in SECTIONS:
            table = data.get(key) or {}
            if not isinstance(table, dict) or not all(isinstance(v, str) for v in table.values()):
                raise CodegenieError(
                    f'"{key}" in {name} is not an object of names and ranges.', "Mend the file."
                )
    return Manifest(path, data)


_MANIFESTS: WeakKeyDictionary[Snapshot, tuple[Manifest, ...]] = WeakKeyDictionary()


def manifests(snapshot: Snapshot) -> tuple[Manifest, ...]:
    """The root's manifest, then each workspace's. Empty if the project has none."""
    if snapshot not in _MANIFESTS:
        found = []
        if MANIFEST in snapshot:
            root = read_manifest(snapshot)
            patterns = workspace_patterns(snapshot, root)
            paths = [
                path
                for path in snapshot.paths
                if path.endswith(f"/{MANIFEST}") and is_workspace(posixpath.dirname(path), patterns)
            ]
            snapshot.preload(paths)
            found = [root, *(read_manifest(snapshot, path) for path in paths)]
        _MANIFESTS[snapshot] = tuple(found)
    return _MANIFESTS[snapshot]


def enclosing_workspace_root(snapshot: Snapshot) -> str | None:
    """The way up to the project that lists this one as a workspace."""
    parts = [part for part in snapshot.repository_path("").split("/") if part != "."]
    for depth in range(1, len(parts) + 1):
        if (path := "../" * depth + MANIFEST) in snapshot:
            patterns = workspace_patterns(snapshot, read_manifest(snapshot, path))
            if is_workspace("/".join(parts[-depth:]), patterns):
                return posixpath.dirname(path)
    return None


def workspace_patterns(snapshot: Snapshot, root: Manifest) -> list[str]:
    pnpm_file = posixpath.join(root.folder, PNPM_WORKSPACE)
    if pnpm_file in snapshot:
        return patterns_in(parse_yaml_mapping(managers_text(snapshot, pnpm_file), pnpm_file))
    return patterns_in(root.data.get("workspaces"))


def patterns_in(workspaces: object) -> list[str]:
    """They are a list, or an object that has the list as `packages`."""
    listed = workspaces.get("packages") if isinstance(workspaces, dict) else workspaces
    return [p for p in listed if isinstance(p, str)] if isinstance(listed, list) else []


def is_workspace(folder: str, patterns: list[str]) -> bool:
    matching = [p for p in patterns if glob_matches(p.removeprefix("!"), folder)]
    excluded = "node_modules" in folder.split("/") or any(p.startswith("!") for p in matching)
    return bool(matching) and not excluded
