"""The project as the rest of this folder sees it: from the repository's root."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from codegenie import Snapshot
from codegenie_node.project.ci.shape import MAX_BYTES
from codegenie_node.project.files import own_files
from codegenie_node.project.manifest import Manifest, manifests
from codegenie_node.project.paths import EXTENSION, is_test_path

_CONFIGURATION = re.compile(r"\.prisma$|(^|/)config/[^/]+\.(json|ya?ml)$")
_MAX_FILES = 1000


class Value(NamedTuple):
    text: str
    source: str
    """The file that gives it, from the repository's root."""


Variables = dict[str, Value]


@dataclass(frozen=True)
class Project:
    base: Snapshot

    @cached_property
    def folder(self) -> str:
        """From the repository's root, for which it is empty."""
        return "" if (path := self.base.repository_path("")) == "." else path

    @cached_property
    def root(self) -> Snapshot:
        return self.base.within("../" * len(self.folder.split("/"))) if self.folder else self.base

    @cached_property
    def manifest(self) -> Manifest:
        return manifests(self.base)[0]

    @cached_property
    def folders(self) -> list[str]:
        """Its own, then each one above it."""
        parts = self.folder.split("/") if self.folder else []
        return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]

    @cached_property
    def packages(self) -> dict[str, Manifest]:
        """Its own manifest and its workspaces', by their folders."""
        return {self.path(m.folder).rstrip("/"): m for m in manifests(self.base)}

    @cached_property
    def dependencies(self) -> frozenset[str]:
        return frozenset(name for m in manifests(self.base) for name in m.dependencies)

    @cached_property
    def has_tests(self) -> bool:
        return any(is_test_path(path) and EXTENSION.search(path) for path in self.base.paths)

    @cached_property
    def sources(self) -> list[str]:
        """Its code and its configuration, from its own folder."""
        paths = own_files(self.base)
        return [p for p in paths if EXTENSION.search(p) or _CONFIGURATION.search(p)]

    def texts(self, paths: Sequence[str]) -> dict[str, str]:
        """Those of its files that are small, by their paths from the repository's root."""
        small = [p for p in paths[:_MAX_FILES] if p in self.base and self.base.size(p) <= MAX_BYTES]
        self.base.preload(small)
        return {self.path(path): self.base.text(path) for path in small}

    @property
    def is_library(self) -> bool:
        data = self.manifest.data
        published = data.keys() & {"files", "exports", "types", "typings", "publishConfig"}
        return bool(published) and not data.get("private")

    @property
    def manager(self) -> str:
        """The program that runs its scripts."""
        locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
        found = [manager for name, manager in locks.items() if name in self.base]
        return found[0] if len(found) == 1 and "package-lock.json" not in self.base else "npm"

    def path(self, name: str) -> str:
        return posixpath.join(self.folder, name)

    def files(self, folder: str, pattern: re.Pattern[str]) -> list[str]:
        """Those right in `folder` whose whole name matches."""
        names = self._names.get(folder, [])
        return [posixpath.join(folder, name) for name in names if pattern.fullmatch(name)]

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for path in self.root.paths:
            folder, _, name = path.rpartition("/")
            names.setdefault(folder, []).append(name)
        return names
