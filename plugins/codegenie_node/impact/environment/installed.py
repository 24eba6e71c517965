"""The packages of a download as Node finds them, with what their manifests ask for."""

import json
import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.package_map import package_map, read_downloaded, without_virtual
from codegenie_node.project.manifest import MANIFEST, Manifest, manifests
from codegenie_node.project.walk import reach
from codegenie_node.runtime.side import Side

_SHIPPED = ("dependencies", "peerDependencies")


@dataclass(frozen=True)
class Package:
    folder: str
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.manifest.name or posixpath.basename(self.folder)

    @property
    def version(self) -> str:
        return str(self.manifest.data.get("version", ""))


class InstalledTree:
    """Ask for it as `side.once(InstalledTree)`. No script has touched what it reads."""

    def __init__(self, side: Side) -> None:
        self._downloaded: Downloaded = side.downloaded
        self._root = os.path.realpath(self._downloaded.project)
        self._map = package_map(self._downloaded)
        self.workspaces = {m.folder: Package(m.folder, m) for m in manifests(side.snapshot)}
        self._packages: dict[str, Package | None] = dict(self.workspaces)
        self._places: dict[str, str | None] = {}

    def resolve(self, folder: str, name: str) -> Package | None:
        """What the package or the workspace in `folder` gets for `name`."""
        if self._map:
            found = self._map.get(folder, {}).get(name)
        else:
            found = next(filter(None, map(self._real, _places(folder, name))), None)
        return None if found is None else self._at(found)

    def direct(self, folder: str, *sections: str) -> Iterator[Package]:
        package = self._packages[folder]
        names = (n for key in sections for n in package.manifest.strings(key)) if package else ()
        return filter(None, (self.resolve(folder, name) for name in dict.fromkeys(names)))

    def production(self, folder: str) -> list[Package]:
        """All that a workspace can't run without. Its own peers are its users' choice."""
        starts = (package.folder for package in self.direct(folder, "dependencies"))
        found = reach(starts, lambda at: (p.folder for p in self._needed_by(at)))
        return [p for at in sorted(found - set(self.workspaces)) if (p := self._packages[at])]

    def _needed_by(self, folder: str) -> Iterator[Package]:
        package = self._packages[folder]
        assert package is not None
        optional = {*package.manifest.strings("optionalDependencies"), *optional_peers(package)}
        sections = _SHIPPED[:1] if folder in self.workspaces else _SHIPPED
        return (found for found in self.direct(folder, *sections) if found.name not in optional)

    def _real(self, place: str) -> str | None:
        if place not in self._places:
            full = f"{self._root}/{place}"
            real = (
                os.path.relpath(os.path.realpath(full), self._root)
                if os.path.islink(full)
                else place
            )
            self._places[place] = real if os.path.lexists(full) else None
        return self._places[place]

    def _at(self, folder: str) -> Package | None:
        if folder not in self._packages:
            real = without_virtual(f"/{folder}").lstrip("/") if self._map else folder
            path = posixpath.join(real, MANIFEST)
            try:
                data = json.loads(read_downloaded(self._downloaded, path) or b"")
            except (ValueError, RecursionError):
                data = None
            found = Package(folder, Manifest(path, data)) if isinstance(data, dict) else None
            self._packages[folder] = found or self.workspaces.get(real)
        return self._packages[folder]


def optional_peers(package: Package) -> set[str]:
    meta = package.manifest.data.get("peerDependenciesMeta")
    items = meta.items() if isinstance(meta, dict) else ()
    return {name for name, entry in items if isinstance(entry, dict) and entry.get("optional")}


def _places(folder: str, name: str) -> Iterator[str]:
    while True:
        if posixpath.basename(folder) != "node_modules":
            yield posixpath.join(folder, "node_modules", name)
        if not folder or folder == "/":
            return
        folder = posixpath.dirname(folder)
