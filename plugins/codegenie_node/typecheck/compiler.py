"""Pinning the compiler by its content, so that a substitute never runs."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from codegenie.ext import ROOT, resolve
from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.package_map import is_downloaded, package_map, read_downloaded
from codegenie_node.project import shims
from codegenie_node.project.manifest import manifests
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.typecheck.checker import Substituted

TSC = "./node_modules/.bin/tsc"


class Compiler(NamedTuple):
    folder: str
    """The package whose `node_modules` holds it."""
    version: str
    digest: str
    """Of the major Node version, the `typescript` package and its native binary."""
    launcher: str
    mapped: str | None = None
    """Under Plug'n'Play, the `typescript` package's folder, from the project's."""

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(int(number) for number in re.findall(r"\d+", self.version)[:2])

    @property
    def keeps_state(self) -> bool:
        return self.release >= (4, 4)

    @property
    def name(self) -> str:
        return "tsc"

    def command(self, sandbox: Sandbox) -> list[str]:
        """The start of its command line, in its own folder."""
        if self.mapped is None:
            return [TSC]
        project = sandbox.checkout.project
        loader = project / sandbox.downloaded.loaders[0]
        return ["node", "--require", str(loader), str(project / self.mapped / "bin/tsc")]

    def check_pin(self, sandbox: Sandbox) -> None:
        """Raises Substituted unless the sandbox holds it as it was downloaded."""
        checkout, node_major = sandbox.checkout, sandbox.downloaded.node.major
        project = checkout.seen(checkout.project)
        if self.mapped is None:
            intact = _identify(project, checkout.view, self.folder, node_major, {}) == self
        else:
            intact = not sandbox.sealed.altered() and _is_unpacked_intact(self, project, node_major)
        if not intact:
            raise Substituted("the compiler's files were changed after they were downloaded")


def compilers_of(downloaded: Downloaded) -> dict[str, Compiler]:
    """Each package's compiler, hashed where no project code has been. Raises Substituted."""
    if downloaded.loaders:
        places = _mapped_places(downloaded)
        found = {place: _identify_mapped(downloaded, place) for place in set(places.values())}
        return {folder: found[place]._replace(folder=folder) for folder, place in places.items()}
    return _pin(downloaded.project, downloaded.folders, downloaded.node.major)


def reads_the_map(downloaded: Downloaded) -> bool:
    """Yarn teaches the compiler Plug'n'Play by a patch, which it lacks for some releases."""
    scripts = ("lib/_tsc.js", "lib/tsc.js")
    return all(
        any(b"pnpapi" in (read_downloaded(downloaded, f"{place}/{s}") or b"") for s in scripts)
        for place in set(_mapped_places(downloaded).values())
    )


def _mapped_places(downloaded: Downloaded) -> dict[str, str]:
    packages = package_map(downloaded)
    folders = (manifest.folder for manifest in manifests(downloaded.snapshot))
    return {f: place for f in folders if (place := packages.get(f, {}).get("typescript"))}


def _identify_mapped(downloaded: Downloaded, place: str) -> Compiler:
    try:
        manifest = json.loads(read_downloaded(downloaded, f"{place}/package.json") or b"")
        if not is_downloaded(downloaded, place) or manifest["name"] != "typescript":
            raise ValueError
        digest = _mapped_digest(downloaded.project, place, downloaded.node.major)
        return Compiler("", str(manifest["version"]), digest, "", place)
    except (OSError, ValueError, KeyError, TypeError):
        raise Substituted("the dependency `typescript` is not the typescript package") from None


@lru_cache(maxsize=8)
def _mapped_digest(project: Path, place: str, node_major: int) -> str:
    archive, zipped, _ = place.partition(".zip/")
    if not zipped:
        return digest_of([project / place], node_major)
    content = (project / f"{archive}.zip").read_bytes()
    return hashlib.sha256(f"node {node_major}".encode() + content).hexdigest()


@lru_cache(maxsize=8)
def _pin(project: Path, folders: tuple[str, ...], node_major: int) -> dict[str, Compiler]:
    digests: dict[Path, str] = {}
    return {
        folder: _identify(project, ROOT, folder, node_major, digests)
        for folder in folders
        if os.path.lexists(project / folder / TSC)
    }


def _is_unpacked_intact(compiler: Compiler, project: Path, node_major: int) -> bool:
    """An archive is among the sealed files, but a project may have Yarn unpack its compiler."""
    place = compiler.mapped or ""
    try:
        return ".zip/" in place or digest_of([project / place], node_major) == compiler.digest
    except (OSError, ValueError):
        return False


def _identify(
    project: Path, view: Path, folder: str, node_major: int, digests: dict[Path, str]
) -> Compiler:
    link = project / folder / TSC
    try:
        target, launcher = _follow(link, view)
        package = target.parent.parent
        inside = "node_modules" in package.relative_to(resolve(project, view)).parts
        manifest = json.loads(regular(package / "package.json").read_bytes())
        if not inside or manifest["name"] != "typescript" or target.name != "tsc":
            raise ValueError
        if package not in digests:
            optional = (
                find_package(package, n, view) for n in manifest.get("optionalDependencies", {})
            )
            native = [found for found in optional if found and "@typescript" in found.parts]
            digests[package] = digest_of([package, *native], node_major)
        launcher += str(target.relative_to(package))
        return Compiler(folder, str(manifest["version"]), digests[package], launcher)
    except (OSError, ValueError, KeyError, TypeError):
        raise Substituted(f"{TSC} does not lead to the typescript package") from None


def _follow(link: Path, view: Path) -> tuple[Path, str]:
    link = resolve(link.parent, view) / link.name
    if link.is_symlink():
        return resolve(link, view), ""
    shim = regular(link).read_text()
    target = shims.target_of(shim)
    # The shim prefers a `node` that lies beside it.
    if target is None or os.path.lexists(link.with_name("node")):
        raise ValueError
    return resolve(link.parent / target, view), shims.without_places(shim)


def regular(path: Path) -> Path:
    """Reading a pipe or a device that a script put there would never end."""
    if path.is_symlink() or not path.is_file():
        raise ValueError
    return path


def find_package(package: Path, name: str, view: Path) -> Path | None:
    """Where Node would find `name`, from inside `package`."""
    folders = (folder for folder in (package, *package.parents) if folder.is_relative_to(view))
    places = (resolve(folder / "node_modules" / name, view) for folder in folders)
    return next((place for place in places if place.is_dir()), None)


def digest_of(folders: list[Path], node_major: int) -> str:
    total = hashlib.sha256(f"node {node_major}".encode())
    for folder in folders:
        for path in _files(folder):
            total.update(os.fsencode(f"\0{path.relative_to(folder)}\0"))
            if path.is_symlink():
                total.update(os.fsencode(path.readlink()))
                continue
            with regular(path).open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_symlink() or not path.is_dir():
            yield path
        elif path.name != ".bin":  # pnpm's shims, which hold absolute paths
            yield from _files(path)
