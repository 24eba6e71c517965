"""Where Bun's lockfile disagrees with the manifests, or with itself.

A frozen install accepts a range that has changed, as long as the locked version suits it. It takes
the versions on trust wherever the recorded ranges have not changed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from codegenie import Snapshot
from codegenie_bun import overrides
from codegenie_bun.document import TEXT
from codegenie_node import ext


def mismatches(snapshot: Snapshot, lockfile: ext.Lockfile) -> Iterable[ext.Mismatch]:
    check = _BunSync(snapshot, lockfile)
    surplus = [*_strays(lockfile), *_twins(lockfile)]
    return [*check.importers(), *check.packages(), *map(ext.mismatch.tolerated, surplus)]


class _BunSync:
    def __init__(self, snapshot: Snapshot, lockfile: ext.Lockfile) -> None:
        self.snapshot, self.lockfile = snapshot, lockfile
        self.root = ext.manifests(snapshot)[0]
        self.rules = defaultdict(list)
        for rule in overrides.rules(self.root):
            self.rules[rule.name].append(rule)

    def importers(self) -> Iterator[ext.Mismatch]:
        manifests = {manifest.folder: manifest for manifest in ext.manifests(self.snapshot)}
        for folder in sorted(self.lockfile.importers.keys() - manifests.keys()):
            yield ext.mismatch.workspace_gone(self.lockfile, folder)
        for folder, manifest in manifests.items():
            if folder not in self.lockfile.importers:
                if manifest.name:  # Bun passes over a workspace without one
                    yield ext.mismatch.workspace_missing(manifest, manifest.name)
                continue
            edges = {edge.name: edge for edge in self.lockfile.importers[folder]}
            for name in sorted(edges.keys() - manifest.dependencies.keys()):
                if edges[name].kind != "peer":
                    yield ext.mismatch.dependency_gone(manifest, name)
            for name in manifest.dependencies:
                if problem := self._problem(manifest, name, edges.get(name)):
                    yield ext.mismatch.in_manifest(self.snapshot, manifest, name, problem)

    def packages(self) -> Iterator[ext.Mismatch]:
        packages = self.lockfile.packages
        fetched = [package for package in packages.values() if not package.bundled]
        yield from ext.mismatch.unlocked_dependencies(self.lockfile, *fetched)
        for package in fetched:
            for edge in package.dependencies:
                target = packages.get(edge.target or "")
                if target and edge.kind != "peer" and not self._suits(target, edge.name, edge.spec):
                    wanted = f"{package.name} needs {edge.name}@{edge.spec}"
                    message = f"{wanted}, but the lockfile has {_shown(target)}."
                    found = ext.mismatch.in_lockfile(self.lockfile, message, target.line)
                    yield found if self.rules[edge.name] else ext.mismatch.tolerated(found)

    def _problem(self, manifest: ext.Manifest, name: str, edge: ext.Edge | None) -> str | None:
        sections = [section for section in ext.SECTIONS if name in manifest.strings(section)]
        spec = manifest.dependencies[name]
        wanted = f"needs {name}@{overrides.expand(self.root, name, spec)}"
        package = self.lockfile.packages.get(edge.target or "") if edge else None
        if sections == ["peerDependencies"]:
            return None
        if edge is None or package is None:
            excused = edge and "optionalDependencies" in sections
            return None if excused else f"{wanted}, which is not locked"
        specs = [manifest.strings(s)[name] for s in sections if s != "peerDependencies"]
        if not any(self._suits(package, name, spec) for spec in specs):
            return f"{wanted}, but the lockfile has {_shown(package)}"
        if package.source in ("git", "tarball") and edge.spec not in specs:
            return f"{wanted}, but the lockfile was written for {edge.spec}"
        return None

    def _suits(self, package: ext.LockedPackage, name: str, spec: str) -> bool:
        """Which overrides apply depends on the release of Bun, so any that may will do."""
        rules = self.rules[name]
        choices = [rule.setting.spec for rule in rules]
        exempt = spec.startswith(("npm:", "workspace:"))
        if exempt or not any(overrides.is_universal(self.root, rule) for rule in rules):
            choices.append(spec)
        if (alias := self.root.dependencies.get(name, "")).startswith("npm:"):
            choices.append(alias)  # it serves all who ask for that name
        is_workspace = package.source == "link" and package.resolved in self.lockfile.importers
        return (is_workspace and package.name == name) or any(
            _is(package, name, overrides.expand(self.root, name, choice)) for choice in choices
        )


def _is(package: ext.LockedPackage, name: str, wanted: str) -> bool:
    spec = ext.parse_spec(wanted)
    if spec.from_registry:
        same = package.source == "registry" and package.name == (spec.alias or name)
        return same and ext.mismatch.in_range(package.version, spec)
    if spec.kind == "git":
        return ext.git_repository(package.resolved or "") == ext.git_repository(spec.target)
    if spec.kind == "tarball" and spec.path is None:
        return package.resolved == spec.target or package.source == "git"
    return spec.kind != "catalog" and package.source != "registry"


def _strays(lockfile: ext.Lockfile) -> Iterator[ext.Mismatch]:
    if lockfile.path != TEXT:  # Bun does not show the edges to peers in a binary lockfile
        return
    packages = lockfile.packages
    direct = (edge.target for edges in lockfile.importers.values() for edge in edges if edge.target)
    needed = ext.reach(direct, lambda key: (edge.target for edge in packages[key].dependencies))
    known = {_shown(packages[key]) for key in needed}
    for package in packages.values():
        if package.source != "link" and _shown(package) not in known:
            message = f"Nothing needs {_shown(package)}, which is locked."
            yield ext.mismatch.in_lockfile(lockfile, message, package.line)


def _twins(lockfile: ext.Lockfile) -> Iterator[ext.Mismatch]:
    """Bun reads all entries of a release as its first one."""
    first: dict[str, ext.LockedPackage] = {}
    for package in lockfile.packages.values():
        twin = first.setdefault(_shown(package), package)
        if (twin.resolved, twin.integrity) != (package.resolved, package.integrity):
            message = f"The entries for {_shown(package)} differ in their address or hash."
            yield ext.mismatch.in_lockfile(lockfile, message, package.line)


def _shown(package: ext.LockedPackage) -> str:
    return str(package) if package.source == "registry" else f"{package.name}@{package.resolved}"
