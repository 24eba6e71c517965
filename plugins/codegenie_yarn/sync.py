"""Where yarn.lock and the manifests disagree.

Entries that nothing asks for are left alone: Yarn 1 neither installs nor minds them.
"""

import re
from collections.abc import Iterable, Iterator

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_yarn.berry import bare
from codegenie_yarn.lockfile import YarnLockfile

_LAST_NAME = re.compile(r"(?:^|/)((?:@[^/@]+/)?[^/@]+)(?:@[^/]*)?$")


def mismatches(snapshot: Snapshot, lockfile: ext.Lockfile) -> Iterable[ext.Mismatch]:
    assert isinstance(lockfile, YarnLockfile)
    own = ext.manifests(snapshot)
    findings = [finding for m in own for finding in _importer(snapshot, lockfile, m)]
    for folder in sorted(lockfile.recorded.keys() - lockfile.importers.keys()):
        findings.append(
            ext.mismatch.workspace_gone(lockfile, folder, lockfile.recorded[folder].line)
        )
    # Berry puts a resolution in a descriptor's place; Yarn 1 lists it beside the descriptor.
    forced = [] if lockfile.berry else list(resolutions_of(own[0]))
    descriptors = {d for entry, _ in lockfile.entries for d in entry.descriptors}
    for key, name, spec in forced:
        if ext.parse_spec(spec).from_registry and f"{name}@{spec}" not in descriptors:
            message = f"The resolution {name}@{spec} is not locked."
            findings.append(ext.mismatch.at_key(snapshot, own[0].path, message, "resolutions", key))
    return [*findings, *_entries(lockfile, [(name, spec) for _, name, spec in forced])]


def _importer(
    snapshot: Snapshot, lockfile: YarnLockfile, manifest: ext.Manifest
) -> Iterator[ext.Mismatch]:
    edges = {edge.name: edge for edge in lockfile.importers[manifest.folder]}
    record = lockfile.recorded.get(manifest.folder)
    if lockfile.berry and record is None:
        yield ext.mismatch.workspace_missing(manifest, manifest.name or manifest.folder or ".")
    for name in sorted(record.dependencies.keys() - edges.keys()) if record else ():
        yield ext.mismatch.dependency_gone(manifest, name)
    for name, edge in edges.items():
        written_for = record.dependencies.get(name) if record else edge.spec
        if edge.target is None or written_for is None:
            problem = "which is not locked"
        elif bare(written_for) != bare(edge.spec):
            problem = f"but the lockfile was written for {bare(written_for)}"
        else:
            continue
        yield ext.mismatch.in_manifest(
            snapshot, manifest, name, f"needs {name}@{edge.spec}, {problem}"
        )


def _entries(lockfile: YarnLockfile, forced: list[tuple[str, str]]) -> Iterator[ext.Mismatch]:
    direct = (e.target for edges in lockfile.importers.values() for e in edges if e.target)
    reached = ext.reach(direct, lambda key: (e.target for e in lockfile.packages[key].dependencies))
    for entry, package in lockfile.entries:
        if not lockfile.berry and entry.descriptors[0] not in reached:
            continue
        if package.source != "link":
            yield from ext.mismatch.unlocked_dependencies(lockfile, package)
        for name, spec in map(ext.split_name, entry.descriptors):
            if lockfile.berry and re.fullmatch(r"npm:[\w.-]+", spec):
                spec = bare(spec)  # to Berry this is a tag, and to the others a package's name
            accepted = [spec, *(other for target, other in forced if target == name)]
            if not any(_fits(name, wanted, package) for wanted in accepted):
                message = f"{name}@{spec} is locked to {package}."
                yield ext.mismatch.in_lockfile(lockfile, message, entry.line)


def _fits(name: str, text: str, package: ext.LockedPackage) -> bool:
    spec = ext.parse_spec(text.partition("::")[0])
    if not spec.from_registry or package.source != "registry":
        return True
    if text.startswith("patch:"):
        name = ext.split_name(text.removeprefix("patch:"))[0]
    return ext.mismatch.in_range(package.version, spec) and package.name == (spec.alias or name)


def resolutions_of(root: ext.Manifest) -> Iterator[tuple[str, str, str]]:
    """The key, the package's name and the spec of each."""
    for key, spec in root.strings("resolutions").items():
        if match := _LAST_NAME.search(key):
            yield key, match[1], spec
