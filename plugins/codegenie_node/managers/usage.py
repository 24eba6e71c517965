"""How a project uses what its lockfile holds: what needs what, and what its code imports."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from codegenie import Snapshot
from codegenie.ext import Component
from codegenie_node.project.lockfile import Edge, Lockfile
from codegenie_node.project.manifest import manifests
from codegenie_node.source.imported import NamedPackages

Release = tuple[str, str]


def component_graph(snapshot: Snapshot, lockfile: Lockfile) -> dict[str, Component]:
    """A link to a workspace is the workspace itself."""
    keys = {
        key: f"workspace {package.resolved}"
        if package.source == "link" and package.resolved in lockfile.importers
        else f"package {key}"
        for key, package in lockfile.packages.items()
    }

    def targets(edges: Sequence[Edge]) -> tuple[str, ...]:
        return tuple(keys[edge.target] for edge in edges if edge.target in keys)

    graph = {
        keys[key]: Component(
            name=package.name,
            version=package.version,
            published=package.source == "registry",
            integrity=package.integrity,
            requires=targets(package.dependencies),
        )
        for key, package in lockfile.packages.items()
    }
    declared = {manifest.folder: manifest for manifest in manifests(snapshot)}
    for folder, edges in lockfile.importers.items():
        manifest = declared.get(folder)
        graph[f"workspace {folder}"] = Component(
            name=(manifest and manifest.name) or folder,
            version=str(manifest.data.get("version") or "") if manifest else "",
            folder=folder,
            published=False,
            requires=targets(edges),
        )
    return graph


def imported_releases(
    snapshot: Snapshot, lockfile: Lockfile, wanted: Collection[Release], skipped: Sequence[str]
) -> dict[Release, bool | None]:
    """The code is read once in a run, since upgrades leave it as it is."""
    slot = f"named packages in {snapshot.repository_path('')}"
    if slot not in snapshot.memo:
        snapshot.memo[slot] = NamedPackages(snapshot, skipped)
    code: NamedPackages = snapshot.memo[slot]
    declared: dict[str, dict[str, Release]] = {folder: {} for folder in lockfile.importers}
    aliases, versions = defaultdict(set), defaultdict(set)
    for folder, edges in lockfile.importers.items():
        for edge in edges:
            if package := lockfile.packages.get(edge.target or ""):
                declared[folder][edge.name] = package.name, package.version
                aliases[package.name, package.version].add(edge.name)
    for package in lockfile.packages.values():
        versions[package.name].add(package.version)

    def answer(release: Release) -> bool | None:
        answers: list[bool | None] = []
        for name in sorted({release[0], *aliases[release]}):
            meant = {path: _meant(name, path, declared) for path in code.likely_importers(name)}
            answers.append(code.is_imported(name, [p for p in meant if meant[p] == release]))
            # Where nothing declares it, the code gets whichever copy is hoisted.
            if name == release[0]:
                undeclared = code.is_imported(name, [p for p in meant if meant[p] is None])
                answers.append(None if undeclared and len(versions[name]) > 1 else undeclared)
            if name in aliases[release] and (code.computed or name in code.mentioned):
                answers.append(None)
        if True in answers:
            return True
        return False if code.complete and None not in answers else None

    return {release: answer(release) for release in wanted}


def _meant(name: str, path: str, declared: Mapping[str, Mapping[str, Release]]) -> Release | None:
    """What the nearest workspace around a file declares by that name."""
    while path:
        path = posixpath.dirname(path)
        if release := declared.get(path, {}).get(name):
            return release
    return None
