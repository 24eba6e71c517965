"""Every spec that a project's own files hold."""

import posixpath
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from codegenie_node.lockfile_rules.comparison import Fault, LockSide
from codegenie_node.project.formats import key_line, parse_yaml_mapping
from codegenie_node.project.manager_settings import table
from codegenie_node.project.manifest import PNPM_WORKSPACE, SECTIONS
from codegenie_node.project.spec import Spec, parse_spec, split_name
from codegenie_node.project.walk import leaves

_CATALOGS = ("catalog", "catalogs", "workspaces.catalog", "workspaces.catalogs")
_OF_ROOT = ("overrides", "resolutions", "pnpm.overrides", "pnpm.packageExtensions", *_CATALOGS)
_OF_PNPM = ("overrides", "catalog", "catalogs", "packageExtensions")
_MAX_YAML_DEPTH = 3


class Declared(NamedTuple):
    path: str
    keys: tuple[str, ...]
    spec: Spec

    @property
    def name(self) -> str:
        return self.keys[-2] if self.keys[-1] == "." else self.keys[-1]

    @property
    def local_path(self) -> str | None:
        """From the project's folder, unless it is absolute."""
        if self.spec.path is None:
            return None
        path = self.spec.path.replace("\\", "/")
        folder = "" if path.startswith("~") or ":" in path else posixpath.dirname(self.path)
        return posixpath.normpath(posixpath.join(folder, path))

    def fault(self, side: LockSide, problem: str) -> Fault:
        line = key_line(side.snapshot.text(self.path), *self.keys)
        return Fault(f"{self.name} {problem}.", self.path, line)


def declared_specs(side: LockSide) -> Iterator[Declared]:
    for manifest in side.manifests:
        for section in (*SECTIONS, *(() if manifest.folder else _OF_ROOT)):
            yield from _specs(manifest.path, manifest.data, section)
        if isinstance(tool := manifest.data.get("packageManager"), str):
            yield Declared(manifest.path, ("packageManager",), parse_spec(split_name(tool)[1]))
    if side.manifests and PNPM_WORKSPACE in side.snapshot:
        settings = parse_yaml_mapping(side.snapshot.text(PNPM_WORKSPACE), PNPM_WORKSPACE)
        for key in _OF_PNPM:
            yield from _specs(PNPM_WORKSPACE, settings, key, _MAX_YAML_DEPTH)


def _specs(path: str, data: object, section: str, depth: float = inf) -> Iterator[Declared]:
    *outer, last = section.split(".")
    for keys, value in leaves(table(data, *outer).get(last), depth):
        if isinstance(value, str) and not value.startswith("$"):
            yield Declared(path, (*outer, last, *keys), parse_spec(value))
