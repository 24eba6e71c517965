"""The graph in a lockfile of Yarn 2 or later. A key is an entry's resolution."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_yarn import settings
from codegenie_yarn.lockfile import YarnEntry, YarnLockfile, declared

_PART = r"((?:@[^/@]+/)?[^/@*]+)(?:@([^/]+))?"
_RESOLUTION = re.compile(rf"(?:{_PART}/)??{_PART}")


def read_graph(snapshot: Snapshot, path: str, entries: list[YarnEntry]) -> YarnLockfile:
    own = {manifest.folder: manifest for manifest in ext.manifests(snapshot)}
    resolutions = {entry.resolution for entry in entries}
    targets: dict[str, list[tuple[str, str]]] = {}
    for entry in entries:
        # A patched package is folded into its original, which has the published checksum.
        original = _unpatched(entry.resolution)
        key = original if original in resolutions else entry.resolution
        for descriptor in entry.descriptors:
            owner = _parameter(descriptor, "locator") or ""
            targets.setdefault(_plain(descriptor), []).append((owner, key))
    resolver = _Resolver(targets, _rules(own.get("")), settings.committed(snapshot))
    records, recorded = [], {}
    for entry in entries:
        if (folder := _workspace(entry.resolution)) is None:
            edges = tuple(
                resolver.edge(entry, name, spec, _kind(entry, name))
                for name, spec in entry.dependencies.items()
            )
            records.append((entry, replace(_package(entry), dependencies=edges)))
        else:
            recorded[folder] = entry
            gone = ext.Manifest(f"{folder}/", {"name": ext.split_name(entry.resolution)[0]})
            records.append((entry, ext.linked_package(own.get(folder, gone), line=entry.line)))
    importers = {
        folder: tuple(
            resolver.edge(recorded.get(folder, YarnEntry()), name, *wanted)
            for name, wanted in declared(manifest, berry=True).items()
        )
        for folder, manifest in own.items()
    }
    keys = {key for found in targets.values() for _, key in found}
    return YarnLockfile(
        path=path,
        packages={e.resolution: package for e, package in records if e.resolution in keys},
        importers=importers,
        berry=True,
        entries=records,
        recorded=recorded,
    )


def bare(spec: str) -> str:
    """Yarn 4 writes `npm:` before a plain range, and earlier versions do so only in keys."""
    return spec.removeprefix("npm:") or "*"


def patch_files(spec: str, folder: str) -> Iterator[str]:
    """The project's files that a `patch:` spec of the manifest in `folder` applies."""
    while spec.startswith("patch:"):
        source, _, listed = spec.removeprefix("patch:").partition("::")[0].partition("#")
        for patch in filter(None, unquote(listed).split("&")):
            patch = patch.rpartition("!")[2]
            if "builtin<" not in patch:
                path = patch[2:] if patch[:2] == "~/" else posixpath.join(folder, patch)
                yield posixpath.normpath(path)
        spec = ext.split_name(unquote(source))[1]


def patch_of(lockfile: YarnLockfile, package: ext.LockedPackage) -> str | None:
    for entry, locked in lockfile.entries:
        if (locked.name, locked.version) == (package.name, package.version):
            folder = _workspace(_parameter(entry.resolution, "locator") or "") or ""
            if found := next(patch_files(ext.split_name(entry.resolution)[1], folder), None):
                return found
    return None


class _Rule(NamedTuple):
    """One of the root manifest's `resolutions`."""

    parent: str | None
    parent_version: str | None
    selector: str | None
    spec: str

    def selects(self, owner: YarnEntry, spec: str) -> bool:
        name, reference = ext.split_name(owner.resolution)
        return (
            self.parent in (None, name)
            and bare(self.parent_version or reference) == bare(reference)
            and bare(self.selector or spec) == bare(spec)
        )


@dataclass(frozen=True)
class _Resolver:
    targets: dict[str, list[tuple[str, str]]]
    """For a descriptor: the package that it is relative to, if any, and the key that it has."""
    rules: dict[str, list[_Rule]]
    settings: dict[str, Any]

    def edge(self, owner: YarnEntry, name: str, spec: str, kind: ext.EdgeKind) -> ext.Edge:
        found = self.targets.get(_plain(f"{name}@{self._wanted(owner, name, spec)}"), [])
        own = (key for relative_to, key in found if relative_to == owner.resolution)
        target = next(own, found[0][1] if found else None)
        return ext.Edge(name, spec if "@" in spec else bare(spec), kind, target)

    def _wanted(self, owner: YarnEntry, name: str, spec: str) -> str:
        listed = self._from_catalog(name, spec)
        rules = self.rules.get(name, ())
        rule = next((r for r in rules if r.selects(owner, spec) or r.selects(owner, listed)), None)
        return self._from_catalog(name, rule.spec) if rule else listed

    def _from_catalog(self, name: str, spec: str) -> str:
        if not spec.startswith("catalog:"):
            return spec
        keys = settings.catalog_keys(spec.removeprefix("catalog:"))
        return str(ext.table(self.settings, *keys).get(name, spec))


def _rules(root: ext.Manifest | None) -> dict[str, list[_Rule]]:
    rules: dict[str, list[_Rule]] = {}
    for key, spec in root.strings("resolutions").items() if root else ():
        if match := _RESOLUTION.fullmatch(key):
            rules.setdefault(match[3], []).append(_Rule(match[1], match[2], match[4], spec))
    return rules


def _plain(descriptor: str) -> str:
    name, spec = ext.split_name(descriptor.partition("::")[0])
    if spec.startswith("jsr:"):
        scoped, wanted = ext.split_name(spec[4:]) if spec[4:5] == "@" else (name, spec[4:])
        spec = f"@jsr/{scoped[1:].replace('/', '__')}@{wanted}"
    return f"{name}@{bare(unquote(spec))}"


def _parameter(reference: str, name: str) -> str | None:
    found = parse_qs(reference.partition("::")[2]).get(name) if "::" in reference else None
    return found[0] if found else None


def _unpatched(resolution: str) -> str:
    while (reference := ext.split_name(resolution)[1]).startswith("patch:"):
        resolution = unquote(reference.removeprefix("patch:").partition("#")[0])
    return resolution


def _workspace(resolution: str) -> str | None:
    reference = ext.split_name(resolution)[1]
    if not reference.startswith("workspace:"):
        return None
    return ext.normal_folder(reference.removeprefix("workspace:"))


def _kind(entry: YarnEntry, name: str) -> ext.EdgeKind:
    return "optional" if entry.dependencies_meta.get(name, {}).get("optional") == "true" else "prod"


def _package(entry: YarnEntry) -> ext.LockedPackage:
    resolution = _unpatched(entry.resolution)
    name, reference = ext.split_name(resolution.partition("::")[0])
    spec = ext.parse_spec(
        reference.partition("#")[0] if reference.startswith("file:") else reference
    )
    source, version, resolved = ext.source_of(spec), entry.version, reference or None
    if reference.startswith("npm:"):
        # The resolution decides what is fetched, whatever `version` says.
        source, name, version = "registry", spec.alias or name, spec.target
        resolved = _parameter(resolution, "__archiveUrl")
    elif spec.path is not None:
        folder = _workspace(_parameter(resolution, "locator") or "") or ""
        resolved = posixpath.normpath(posixpath.join(folder, spec.path))
    # A checksum is of Yarn's own archive, so it compares only with one of the same cache format.
    checksum = entry.checksum if resolution == entry.resolution and source != "link" else None
    return ext.LockedPackage(
        name=name,
        version=version,
        source=source,
        resolved=resolved,
        integrity=f"yarn{checksum.replace('/', '-')}" if checksum else None,
        line=entry.line,
    )
