"""Reading both versions of a package as they were downloaded, before any script could run."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from codegenie import CodegenieError, Snapshot, ext
from codegenie_node.impact.evidence.changelog import is_changelog, notes_between, without_links
from codegenie_node.impact.evidence.declarations import declaration_diff, entry_points
from codegenie_node.impact.evidence.protection import Protection
from codegenie_node.impact.uses.find import find_uses
from codegenie_node.managers.download import Downloaded
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.manifest import MANIFEST, manifests
from codegenie_node.project.paths import is_declaration
from codegenie_node.project.typings import types_of
from codegenie_node.runtime.side import Side
from codegenie_node.source.uses import target_of

MAX_PACKAGES = 4
_MAX_README = 20_000
_MAX_FILE_BYTES = 2 * 1024 * 1024
_MAX_PACKAGE_BYTES = 16 * 1024 * 1024


class NodeEvidence(ext.EvidenceSource):
    rules = (
        "Only source files can be edited: no tests, manifests, lockfiles, settings or type "
        "declarations. Your patch is type-checked, built and tested. It is rejected if it silences "
        "the checker, casts a type away, or drops code or an export."
    )
    installed_folders = ("node_modules",)
    beyond_source = ("lockfile_policy", "cve_delta", "integrity", "supply_chain")

    def gather(
        self, context: ext.RunContext, upgraded: Snapshot, moves: Sequence[ext.Move]
    ) -> list[ext.Evidence]:
        base = Side(context, context.base, "base", plain=True)
        head = Side(context, upgraded, "head", plain=True)
        try:
            new, old = head.downloaded, base.downloaded
        except StepFailed as failure:
            problem = f"No edit to the source can mend this: {failure.summary}."
            raise CodegenieError(problem) from None
        # A package's diff includes that of its @types.
        own = [move for move in moves if not move.package.startswith("@types/")] or moves
        return [_evidence(base, old, new, move) for move in own[:MAX_PACKAGES]]

    def protection(self, snapshot: Snapshot) -> Callable[[str], str | None]:
        return Protection(snapshot)


def _evidence(base: Side, before: Downloaded, after: Downloaded, move: ext.Move) -> ext.Evidence:
    names = sorted(target_of(base.snapshot, move.package).imported_as)
    declared = {name for manifest in manifests(base.snapshot) for name in manifest.dependencies}
    # At the base, where every name that the project uses still exists.
    uses = find_uses(base, move.package).uses if declared.intersection(names) else ()
    old = _PackageFiles(before, names, move.old)
    new = _PackageFiles(after, names, move.new)
    symbols = {name for use in uses for name in use.symbol.split(".")} - {move.package}
    return ext.Evidence(
        package=move.package,
        uses=[ext.UseSite(use.path, use.line, use.symbol) for use in uses],
        declarations=declaration_diff(old.interface(), new.interface(), symbols),
        changelog=new.notes(move),
        readme=new.readme(),
    )


class _PackageFiles:
    """One version of a package. All is empty if it is not there."""

    def __init__(self, downloaded: Downloaded, names: Sequence[str], version: str) -> None:
        self._root = downloaded.project
        self._modules = [self._root / folder / "node_modules" for folder in downloaded.folders]
        self._names = names
        copies = (copy for copy in self._copies() if self._manifest(copy).get("version") == version)
        self._folder = next(copies, None)

    def interface(self) -> dict[str, str]:
        """Its declarations, or else those of its @types, and how it is loaded."""
        if self._folder is None:
            return {}
        types = map(types_of, self._names)
        folders = [self._folder, *(modules / name for name in types for modules in self._modules)]
        files = next(filter(None, map(self._declarations, folders)), {})
        return {MANIFEST: entry_points(self._manifest(self._folder)), **files}

    def notes(self, move: ext.Move) -> str:
        logs = (self._read(file) for file in self._files() if is_changelog(file.name))
        return "\n\n".join(notes_between(text, move.old, move.new) for text in logs)

    def readme(self) -> str:
        """Many packages ship no changelog, or explain a migration only here."""
        texts = (self._read(file) for file in self._files() if file.stem.lower() == "readme")
        return without_links(next(texts, ""))[:_MAX_README]

    def _files(self) -> list[Path]:
        return sorted(self._folder.iterdir()) if self._folder else []

    def _copies(self) -> Iterator[Path]:
        for pattern in ("{}", ".*/*/node_modules/{}", "*/node_modules/{}"):
            for modules in self._modules:
                for name in self._names:
                    yield from sorted(modules.glob(pattern.format(name)))

    def _declarations(self, folder: Path) -> dict[str, str]:
        found: dict[str, str] = {}
        left = _MAX_PACKAGE_BYTES
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if name != "node_modules")
            for name in sorted(filter(is_declaration, names)):
                text = self._read(Path(parent, name))
                if (left := left - len(text)) < 0:
                    return found
                found[Path(parent, name).relative_to(folder).as_posix()] = text
        return found

    def _manifest(self, folder: Path) -> dict[str, object]:
        with suppress(CodegenieError):
            return ext.parse_json_object(self._read(folder / MANIFEST), MANIFEST)
        return {}

    def _read(self, path: Path) -> str:
        return ext.decode(ext.read_within(self._root, path, _MAX_FILE_BYTES) or b"")
