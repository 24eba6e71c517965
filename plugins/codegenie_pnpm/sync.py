"""Where pnpm-lock.yaml disagrees with the manifests and pnpm's settings.

That is what a frozen install would refuse, and locked versions that it would take on trust.
"""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_pnpm import settings
from codegenie_pnpm.lockfile import PnpmLockfile
from codegenie_pnpm.version import wanted_major


def mismatches(snapshot: Snapshot, lockfile: ext.Lockfile) -> Iterable[ext.Mismatch]:
    assert isinstance(lockfile, PnpmLockfile)
    major = wanted_major(snapshot)
    check = _PnpmSync(snapshot, lockfile, major, settings.effective(snapshot, major))
    unlocked = ext.mismatch.unlocked_dependencies(lockfile, *lockfile.packages.values())
    return [*check.recorded_settings(), *check.importers(), *unlocked]


@dataclass
class _PnpmSync:
    snapshot: Snapshot
    lockfile: PnpmLockfile
    major: int
    settings: dict[str, Any]

    def recorded_settings(self) -> Iterator[ext.Mismatch]:
        document = self.lockfile.document
        for key in sorted(self._overrides.keys() | document.overrides.keys()):
            wanted, locked = self._overrides.get(key), document.overrides.get(key)
            name = split_override(key)[0]
            if wanted is None or locked not in (wanted, self._expand(name, wanted)):
                message = f"The override {key} is {wanted or 'gone'}, but the lockfile has"
                yield self._in_settings(f"{message} {locked or 'none'}.", "overrides", key)
        patched = ext.table(self.settings, "patchedDependencies")
        for key in sorted(patched.keys() ^ document.patched_dependencies.keys()):
            message = f"The lockfile {'lacks' if key in patched else 'still has'} a patch of {key}."
            yield self._in_settings(message, "patchedDependencies", key)
        for catalog, entries in document.catalogs.items():
            for name, pinned in entries.items():
                wanted = self._catalog(catalog).get(name)
                if wanted != pinned.specifier:
                    yield self._in_settings(
                        f"The {catalog} catalog has {name}@{wanted or '(nothing)'}, but the "
                        f"lockfile was written for {pinned.specifier}.",
                        "catalog" if catalog == "default" else catalog,
                        name,
                    )

    def importers(self) -> Iterator[ext.Mismatch]:
        for manifest in self._served():
            locked = {edge.name: edge for edge in self.lockfile.importers.get(manifest.folder, ())}
            declared = _declared(manifest)
            for name in sorted(declared.keys() | locked.keys()):
                if problem := self._problem(manifest, name, declared.get(name), locked.get(name)):
                    yield ext.mismatch.in_manifest(self.snapshot, manifest, name, problem)

    def _served(self) -> Iterator[ext.Manifest]:
        """A workspace that lacks a lockfile of its own falls to the first one."""
        paths = settings.lockfiles(self.snapshot) or [self.lockfile.path]
        own = {posixpath.dirname(path): path for path in paths}
        for manifest in ext.manifests(self.snapshot):
            if own.get(manifest.folder, paths[0]) == self.lockfile.path:
                yield manifest

    def _problem(
        self, manifest: ext.Manifest, name: str, spec: str | None, edge: ext.Edge | None
    ) -> str | None:
        # A hook or an extension can rewrite a manifest in ways that only running it would show.
        extended = any(
            ext.split_name(key)[0] == manifest.name
            for key in ext.table(self.settings, "packageExtensions")
        )
        rewritten = extended or self._has_hooks
        if spec is None:
            unasked = edge and not rewritten and not edge.spec.startswith("runtime:")
            return f"does not have {name}, but the lockfile still does" if unasked else None
        overrides = list(self._overrides_for(manifest, name, spec))
        if edge is None:
            excused = rewritten or "-" in overrides or self._may_be_missing(manifest, name, spec)
            return None if excused else f"needs {name}@{spec}, which is not locked"
        moved = any(ext.parse_spec(override).path is not None for override in overrides)
        accepted = (spec, manifest.strings("peerDependencies").get(name), *overrides)
        if edge.spec not in accepted and not moved and not rewritten:
            return f"needs {name}@{spec}, but the lockfile was written for {edge.spec}"
        package = self.lockfile.packages.get(edge.target or "")
        if package is None:
            return f"needs {name}@{spec}, which is not locked"
        wanted = ext.parse_spec(self._expand(name, edge.spec))
        if not wanted.from_registry or package.source == "link":
            return None
        in_range = ext.mismatch.in_range(package.version, wanted)
        # Before version 6, the lockfile records the manifest's range and not the override's.
        if overrides or (in_range and package.name == (wanted.alias or name)):
            return None
        return f"needs {name}@{spec}, but the lockfile has {package}"

    def _may_be_missing(self, manifest: ext.Manifest, name: str, spec: str) -> bool:
        document = self.lockfile.document
        sections = [section for section in ext.SECTIONS if name in manifest.strings(section)]
        if sections == ["peerDependencies"]:
            return True
        if "optionalDependencies" in sections:
            return any(fnmatchcase(name, p) for p in document.ignored_optional_dependencies)
        excluded = document.settings.get("excludeLinksFromLockfile") == "true"
        return excluded and spec.startswith("link:")

    @cached_property
    def _has_hooks(self) -> bool:
        return ".pnpmfile.cjs" in self.snapshot or bool(self.lockfile.document.pnpmfile_checksum)

    @cached_property
    def _overrides(self) -> dict[str, str]:
        """pnpm's versions differ in which places they read, so the one that was used wins."""
        root = ext.manifests(self.snapshot)[0]
        old = root.strings("resolutions") | ext.table(
            settings.in_manifest(self.snapshot), "overrides"
        )
        new = ext.table(settings.workspace_file(self.snapshot), "overrides")
        choices = [new] if self.major >= 11 else [old | new, *([new, old] if new and old else [])]
        recorded = self.lockfile.document.overrides.keys()
        chosen = next((choice for choice in choices if choice.keys() == recorded), choices[0])
        return {key: value for key, value in chosen.items() if isinstance(value, str)}

    def _overrides_for(self, manifest: ext.Manifest, name: str, spec: str) -> Iterator[str]:
        for key, value in self._overrides.items():
            target, selector, parent = split_override(key)
            if target == name and parent in ("", manifest.name):
                wanted = self._expand(name, spec)
                if selector in ("", wanted) or ext.intersects(selector, wanted):
                    yield from (value, self._expand(name, value))

    def _expand(self, name: str, spec: str) -> str:
        """What a `$name` or `catalog:` reference stands for."""
        if spec.startswith("$"):
            spec = _declared(ext.manifests(self.snapshot)[0]).get(spec[1:], spec)
        if spec.startswith("catalog:"):
            catalog = self._catalog(spec.removeprefix("catalog:").strip() or "default")
            return str(catalog.get(name, spec))
        return spec

    def _catalog(self, name: str) -> dict[str, Any]:
        named = ext.table(self.settings, "catalogs", name)
        return named or (ext.table(self.settings, "catalog") if name == "default" else {})

    def _in_settings(self, message: str, *keys: str) -> ext.Mismatch:
        for path in (ext.PNPM_WORKSPACE, ext.MANIFEST):
            if path in self.snapshot and ext.key_line(self.snapshot.text(path), keys[0]):
                return ext.mismatch.at_key(self.snapshot, path, message, *keys)
        return ext.mismatch.in_lockfile(self.lockfile, message)


def _declared(manifest: ext.Manifest) -> dict[str, str]:
    """Where a name is in several sections, pnpm prefers another one than npm does."""
    order = ("peerDependencies", "devDependencies", "dependencies", "optionalDependencies")
    return {name: spec for key in order for name, spec in manifest.strings(key).items()}


def split_override(key: str) -> tuple[str, str, str]:
    """The name, the range and the parent's name in `parent@1>name@<2`."""
    cuts = (i for i in range(1, len(key)) if key[i] == ">" and key[i - 1] not in " |@")
    cut = next(cuts, -1)
    return (*ext.split_name(key[cut + 1 :]), ext.split_name(key[: max(cut, 0)])[0])
