"""Pinning a framework's checker by its content, with every package that it loads."""

import hashlib
import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from codegenie.ext import ROOT, resolve
from codegenie_node.managers.download import Downloaded
from codegenie_node.project.components import Framework
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.typecheck.checker import Substituted
from codegenie_node.typecheck.compiler import digest_of, find_package, regular


class Tool(NamedTuple):
    framework: Framework
    folder: str
    """The package that it checks."""
    version: str
    digest: str
    place: str
    """Its own package's folder, from the project's."""
    program: str
    """Its command's script, from `place`."""
    readable: tuple[Path, ...] = ()
    """Where it lies, if that is outside the project and out of its scripts' reach."""

    @property
    def name(self) -> str:
        return self.framework.checker

    def command(self, sandbox: Sandbox) -> list[str]:
        """Not through `.bin`, where any package can put a program of the same name."""
        return ["node", str(sandbox.checkout.project / self.place / self.program)]

    def check_pin(self, sandbox: Sandbox) -> None:
        """Raises Substituted unless the sandbox holds it as it was downloaded."""
        if self.readable:
            return
        checkout, node_major = sandbox.checkout, sandbox.downloaded.node.major
        project = checkout.seen(checkout.project)
        if _identify(project, checkout.view, self.framework, self.folder, node_major) != self:
            raise Substituted(
                f"the files of {self.name}, or of a package that it loads, "
                "were changed after they were downloaded"
            )


def pinned(downloaded: Downloaded, framework: Framework, folder: str) -> Tool:
    """Hashed where no project code has been. Raises Substituted."""
    return _pinned(downloaded.project, framework, folder, downloaded.node.major)


def identify_fetched(root: Path, framework: Framework, node_major: int) -> Tool:
    tool = _pinned(root, framework, "", node_major)
    return tool._replace(place=str(root / tool.place), readable=(root,))


@lru_cache(maxsize=64)
def _pinned(project: Path, framework: Framework, folder: str, node_major: int) -> Tool:
    return _identify(project, ROOT, framework, folder, node_major)


def _identify(
    project: Path, view: Path, framework: Framework, folder: str, node_major: int
) -> Tool:
    project, name = resolve(project, view), framework.package
    try:
        package = _locate(project, view, project / folder, name)
        if package is None:
            raise Substituted(f"{name} is not installed")
        manifest = _manifest(package, name)
        loaded = _loaded(project, view, package, manifest)
        layout = ascii([str(path.relative_to(project)) for path in loaded])
        digest = hashlib.sha256((digest_of(loaded, node_major) + layout).encode()).hexdigest()
        programs = manifest["bin"]
        program = programs if isinstance(programs, str) else next(iter(programs.values()))
        place = str(package.relative_to(project))
        return Tool(framework, folder, str(manifest["version"]), digest, place, program)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, StopIteration):
        raise Substituted(f"{name}, or a package that it loads, can't be read") from None


def _loaded(project: Path, view: Path, start: Path, manifest: dict[str, Any]) -> list[Path]:
    """The package and all that it depends on, as Node finds them."""
    found, pending = {start: None}, [(start, manifest)]
    while pending:
        package, manifest = pending.pop()
        optional = manifest.get("peerDependenciesMeta", {})
        peers = {n: "" for n in manifest.get("peerDependencies", {}) if n not in optional}
        # Some of the language tools load the compiler without saying so.
        needs = {"typescript": ""} | peers | manifest.get("dependencies", {})
        for name, spec in sorted(needs.items()):
            other = _locate(project, view, package, name)
            if other is not None:
                aliased = spec.startswith("npm:")
                theirs = _manifest(other, None if aliased else name)
                if other not in found:
                    found[other] = None
                    pending.append((other, theirs))
    return list(found)


def _locate(project: Path, view: Path, start: Path, name: str) -> Path | None:
    # Node prefers a file of the package's name to its folder.
    folders = (folder for folder in (start, *start.parents) if folder.is_relative_to(project))
    if any(os.path.lexists(folder / "node_modules" / f"{name}.js") for folder in folders):
        rival = find_package(start, f"{name}.js", view)  # as `highlight.js` is a package
        if rival is None:
            raise Substituted(f"the file {name}.js takes the place of the package {name}")
    package = find_package(start, name, view)
    if package is None or not package.is_relative_to(project):
        return None
    if "node_modules" not in package.relative_to(project).parts:
        raise Substituted(f"the dependency `{name}` is a folder of the repository")
    return package


def _manifest(package: Path, name: str | None) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads(regular(package / "package.json").read_bytes())
    if name not in (None, manifest["name"]):
        raise Substituted(f"the dependency `{name}` is not the {name} package")
    return manifest
