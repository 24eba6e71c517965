"""The changelogs that come inside packages, read from the download that the gate has made."""

import posixpath
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from codegenie import CodegenieError, Snapshot, ext
from codegenie_node.impact.evidence.breaking import changelog_of
from codegenie_node.impact.evidence.changelog import is_changelog
from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.package_map import package_map, read_downloaded, without_virtual
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.project.semver import version_key
from codegenie_node.runtime.side import Side

_MAX_LOG_BYTES = 2 * 1024 * 1024
"""Of a longer one only the start is read, which has the newest releases."""
_DEEPEST = 12


class ShippedLogs(ext.ChangelogSource):
    def changelogs(
        self, context: ext.RunContext, upgraded: Snapshot, moves: Sequence[ext.Move]
    ) -> list[ext.Changelog]:
        try:
            packages = _Packages(Side(context, upgraded, "head").downloaded)
        except (StepFailed, CodegenieError):
            return [ext.Changelog(move, gap="it could not be downloaded") for move in moves]
        return [packages.changelog(move) for move in moves]


class _Packages:
    def __init__(self, downloaded: Downloaded) -> None:
        self._downloaded = downloaded

    def changelog(self, move: ext.Move) -> ext.Changelog:
        copies = [(version_key(self._version(f)), f) for f in self._folders.get(move.package, ())]
        # A later upgrade may have taken it further, and a later changelog tells of this one too.
        fitting = [copy for copy in copies if copy[0] >= version_key(move.new)]
        if not fitting:
            return ext.Changelog(move, gap="it is not installed here, so no changelog was read")
        folder = min(fitting)[1]
        names = sorted(filter(is_changelog, self._names(folder)))
        read = ((name, read_downloaded(self._downloaded, f"{folder}/{name}")) for name in names)
        return changelog_of(move, {name: ext.decode(c[:_MAX_LOG_BYTES]) for name, c in read if c})

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        """Those of each package's copies, from the project's folder."""
        mapped = map(without_virtual, package_map(self._downloaded))
        tops = (posixpath.join(folder, "node_modules") for folder in self._downloaded.folders)
        found: dict[str, list[str]] = {}
        for folder in (*mapped, *(inner for top in tops for inner in self._installed(top))):
            found.setdefault(folder.rpartition("node_modules/")[2], []).append(folder)
        return found

    def _installed(self, modules: str, depth: int = 0) -> Iterator[str]:
        """Links are passed over, since each leads to a folder that is listed anyway."""
        for name in self._names(modules) if depth < _DEEPEST else ():
            folder = f"{modules}/{name}"
            if (self._downloaded.project / folder).is_symlink():
                continue
            if name.startswith(("@", ".")):  # a scope, or the store of pnpm, Yarn or Bun
                yield from self._installed(folder, depth + 1)
            else:
                yield folder
                yield from self._installed(f"{folder}/node_modules", depth + 1)

    def _names(self, folder: str) -> list[str]:
        project = self._downloaded.project
        archive, zipped, inner = folder.partition(".zip/")
        with suppress(OSError, zipfile.BadZipFile):
            if zipped:
                with zipfile.ZipFile(project / f"{archive}.zip") as files:
                    return [name.removeprefix(f"{inner}/") for name in files.namelist()]
            return [path.name for path in (project / folder).iterdir()]
        return []

    def _version(self, folder: str) -> str:
        text = ext.decode(read_downloaded(self._downloaded, f"{folder}/{MANIFEST}") or b"")
        with suppress(CodegenieError):
            return str(ext.parse_json_object(text, MANIFEST).get("version"))
        return ""
