"""What has been published, asked through the user's own npm and its settings."""

import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from codegenie import CodegenieError
from codegenie.ext import plural, remove, tail
from codegenie_node.managers.toolchain import StepFailed, Tools
from codegenie_node.project.semver import is_version, version_key

_SCRIPT = Path(__file__).with_name("packuments.cjs")


class Release(msgspec.Struct, eq=False, gc=False):
    """One published version. A registry makes one object for each."""

    name: str
    version: str
    published: float | None = None
    deprecated: bool = False
    dependencies: dict[str, str] = {}
    optional: dict[str, str] = {}
    peers: dict[str, str] = {}
    node: str | None = None
    """Its `engines.node`."""
    esm_only: bool = False
    tarball: str | None = None
    sha1: str | None = None
    integrity: str | None = None
    manifest: msgspec.Raw = msgspec.Raw(b"{}")

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def fields(self) -> dict[str, Any]:
        """Those of its package.json that lockfiles record."""
        return {key: value for key, value in json.loads(bytes(self.manifest)).items() if value}

    @property
    def bundled(self) -> list[str]:
        names = self.fields.get("bundleDependencies") or self.fields.get("bundledDependencies")
        return list(self.dependencies) if names is True else list(names or ())

    @property
    def required(self) -> dict[str, str]:
        """`dependencies`, without the optional ones that the registry repeats there."""
        return {name: spec for name, spec in self.dependencies.items() if name not in self.optional}

    @property
    def needs(self) -> dict[str, str]:
        """What is installed for it, by name."""
        return self.dependencies | self.optional


class Registry:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._known: dict[str, dict[str, Release]] = {}

    def releases(self, name: str) -> list[Release]:
        """The oldest version first. Empty if the registry has no such package."""
        self.fetch([name])
        return list(self._known[name].values())

    def release(self, name: str, version: str) -> Release | None:
        self.fetch([name])
        return self._known[name].get(version)

    def has_own(self, scope: str) -> bool:
        """Whether the user's settings name a registry for this scope."""
        return f"{scope}:registry" in self._tools.registries

    def fetch(self, names: Iterable[str]) -> None:
        """Ask for many at once, since starting Node costs more than a request."""
        wanted = sorted(set(names) - self._known.keys())
        if not wanted:
            return
        tools = self._tools
        what = wanted[0] if len(wanted) == 1 else plural(len(wanted), "package")
        tools.progress(f"Looking up {what}")
        folder = Path(tempfile.mkdtemp(dir=tools.scratch, prefix="packuments-"))
        (folder / "package.json").write_text("{}")  # or npm would look for a project above it
        (folder / "names.json").write_text(json.dumps(wanted))
        shutil.copy(_SCRIPT, folder)
        try:
            done = tools.online(["node", _SCRIPT.name, str(tools.node.npm_folder)], folder)
        except StepFailed as failure:
            message = f"Can't look up {what}: {failure.summary}."
            raise CodegenieError(message, failure.output) from None
        if not done.ok:
            raise CodegenieError(
                f"The registry did not say which versions exist.\n{tail(done.output, 3)}",
                "Check the network, and your npm settings for the registry and its credentials.",
            )
        for number, name in enumerate(wanted):
            data = (folder / f"{number}.json").read_bytes()
            releases = [
                r for r in msgspec.json.decode(data, type=list[Release]) if is_version(r.version)
            ]
            releases.sort(key=lambda release: version_key(release.version))
            self._known[name] = {release.version: release for release in releases}
        remove(folder)
