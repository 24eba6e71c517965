"""Where an npm lockfile and the manifests disagree.

That is what `npm ci` would refuse, and what it would install without a word although no manifest
asks for it. Peer ranges are left to the install: flags that no file shows can switch them off.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_npm.entries import entry_of
from codegenie_npm.lockfile import NpmLockfile, edges_of
from codegenie_npm.overrides import Override, read_overrides

_COMMIT = re.compile(r"[0-9a-f]{40,64}")


def mismatches(snapshot: Snapshot, lockfile: ext.Lockfile) -> Iterable[ext.Mismatch]:
    assert isinstance(lockfile, NpmLockfile)
    check = _NpmSync(snapshot, lockfile, {m.folder: m for m in ext.manifests(snapshot)})
    return [*check.importers(), *check.overrides(), *check.edges(), *check.strays()]


@dataclass
class _NpmSync:
    snapshot: Snapshot
    lockfile: NpmLockfile
    manifests: dict[str, ext.Manifest]
    reached: set[str] = field(default_factory=set)

    def importers(self) -> Iterator[ext.Mismatch]:
        for folder in sorted(self.lockfile.importers.keys() - self.manifests.keys()):
            yield ext.mismatch.workspace_gone(self.lockfile, folder)
        for folder, manifest in self.manifests.items():
            name = _workspace_name(manifest)
            link = self.lockfile.packages.get(f"node_modules/{name}")
            if folder and (link is None or (link.source, link.resolved) != ("link", folder)):
                yield ext.mismatch.workspace_missing(manifest, name)
            declared = manifest.dependencies
            if not (self.lockfile.packages or self.lockfile.importers.get(folder)):  # emptied
                for peer in manifest.strings("peerDependencies"):
                    problem = f"has the peer {peer}, which the lockfile does not know"
                    yield ext.mismatch.in_manifest(self.snapshot, manifest, peer, problem)
            for edge in self.lockfile.importers.get(folder, ()):
                if edge.name not in declared and edge.target:
                    yield ext.mismatch.dependency_gone(manifest, edge.name)

    def overrides(self) -> Iterator[ext.Mismatch]:
        root = self.manifests[""]
        scope = read_overrides(root)
        for edge in self._edges(""):
            rule = scope.rule_for(edge)
            if rule and rule.spec not in (None, edge.spec):
                message = (
                    f"The override {edge.name}@{rule.spec} conflicts with the direct dependency "
                    f'on {edge.spec}, which npm refuses. Write it as "${edge.name}".'
                )
                yield ext.mismatch.at_key(self.snapshot, root.path, message, "overrides", edge.name)

    def edges(self) -> Iterator[ext.Mismatch]:
        """A package that several scopes of overrides share need only suit one of them."""
        root = read_overrides(self.manifests[""])
        pending = [
            (folder, root.rule_for(ext.Edge(_workspace_name(m), "file:", "prod", None)) or root)
            if folder
            else (folder, root)
            for folder, m in self.manifests.items()
        ]
        seen = set(pending)
        problems: dict[tuple[str, ext.Edge], str | None] = {}
        for key, scope in pending:
            for edge in self._edges(key):
                rule = scope.rule_for(edge)
                if problems.get((key, edge), "unchecked"):
                    problems[key, edge] = self._problem(key, edge, rule)
                if edge.target:
                    self.reached.add(edge.target)
                    state = (self._real(edge.target), rule or scope)
                    if state not in seen:
                        seen.add(state)
                        pending.append(state)
        for (key, edge), problem in problems.items():
            if problem and key in self.manifests:
                yield ext.mismatch.in_manifest(
                    self.snapshot, self.manifests[key], edge.name, problem
                )
            elif problem:
                yield self._at(key, f"{key} {problem}.")

    def strays(self) -> Iterator[ext.Mismatch]:
        """`npm ci` installs these, although nothing depends on them."""
        packages, importers = self.lockfile.packages, self.lockfile.importers
        explained = {edge.target for edges in importers.values() for edge in edges if edge.target}
        for key, package in packages.items():
            excused = package.bundled or self.lockfile.entries[key].extraneous
            if excused or package.resolved in importers or self.lockfile.is_shrinkwrapped(key):
                explained.add(key)
        self._reach(explained)
        needed = {edge.target for package in packages.values() for edge in package.dependencies}
        for key in sorted(packages, key=needed.__contains__):  # the top of each stray tree first
            if key not in self.reached:
                self._reach([key])
                message = f"Nothing depends on {key}, but the lockfile has it."
                yield ext.mismatch.tolerated(self._at(key, message))

    def _reach(self, keys: Iterable[str]) -> None:
        new = set(keys) - self.reached
        self.reached |= ext.reach(
            new, lambda key: {e.target for e in self._edges(key)} - self.reached
        )

    def _edges(self, key: str) -> tuple[ext.Edge, ...]:
        if key in self.manifests:
            return edges_of(entry_of(self.manifests[key]), key, self.lockfile.entries)
        if key in self.lockfile.packages:
            return self.lockfile.packages[key].dependencies
        return edges_of(self.lockfile.entries[key], key, self.lockfile.entries)

    def _real(self, key: str) -> str:
        entry = self.lockfile.entries[key]
        linked = entry.link and entry.resolved in self.lockfile.entries
        return str(entry.resolved) if linked else key

    def _problem(self, key: str, edge: ext.Edge, rule: Override | None) -> str | None:
        package = self.lockfile.packages.get(edge.target or "")
        owner = self.lockfile.entries.get(key)
        if key in self.lockfile.packages and owner:
            bundles = owner.bundle_dependencies or ()
            if self.lockfile.packages[key].bundled or bundles is True or edge.name in bundles:
                return None
        overridden = rule and not self.lockfile.is_shrinkwrapped(edge.target or "") and rule.spec
        wanted = f"needs {edge.name}@{overridden or edge.spec}"
        wanted += " (by an override)" if overridden else ""
        if package is None:
            return None if self._may_be_missing(key, edge) else f"{wanted}, which is not locked"
        accepted = [overridden or edge.spec]
        if owner and isinstance(also := owner.accept_dependencies, dict) and edge.name in also:
            accepted.append(also[edge.name])
        if rule and rule.selector and not ext.satisfies(package.version, rule.selector):
            accepted.append(edge.spec)
        if edge.kind == "peer" and key not in self.manifests:
            return None
        if key == "" and package.source == "link" and package.resolved in self.manifests:
            return None  # for the root, a workspace stands in for whatever has its name
        if any(self._fits(key, edge.name, spec, package) for spec in accepted):
            return None
        found = package.version if package.source == "registry" else package.resolved
        return f"{wanted}, but the lockfile has {package.name}@{found}"

    def _may_be_missing(self, key: str, edge: ext.Edge) -> bool:
        if edge.kind != "peer":
            return False
        return (
            key not in self.manifests
            or edge.name in ext.table(self.manifests[key].data, "peerDependenciesMeta")
            # npm saw this very range, and chose to lock nothing for it.
            or edge in self.lockfile.importers.get(key, ())
        )

    def _fits(self, key: str, name: str, text: str, package: ext.LockedPackage) -> bool:
        spec = ext.parse_spec(text)
        if spec.from_registry:
            if package.source == "registry" and package.name != (spec.alias or name):
                # A plain range also takes an alias that a manifest put under its name.
                aliases = (m.dependencies.get(name, "") for m in self.manifests.values())
                if spec.alias or all(ext.parse_spec(a).alias != package.name for a in aliases):
                    return False
            return ext.mismatch.in_range(package.version, spec)
        if spec.path is not None:
            if key in self.lockfile.packages:
                return True  # its path starts at a folder that the lockfile does not name
            paths = (posixpath.join(folder, spec.path.replace("\\", "/")) for folder in (key, ""))
            return posixpath.normpath(package.resolved or "") in map(posixpath.normpath, paths)
        if spec.kind == "git":
            return package.source == "git" and self._same_commit(key, name, text, package)
        return spec.kind == "tarball" and package.resolved in (spec.target, None)

    def _same_commit(self, key: str, name: str, text: str, package: ext.LockedPackage) -> bool:
        resolved, reference = package.resolved or "", text.partition("#")[2]
        if ext.git_repository(text) != ext.git_repository(resolved):
            return False
        if _COMMIT.fullmatch(reference):
            return resolved.endswith(f"#{reference}")
        if reference.startswith("semver:"):
            return not package.version or ext.satisfies(
                package.version, reference[len("semver:") :]
            )
        recorded = (e.spec for e in self.lockfile.importers.get(key, ()) if e.name == name)
        return next(recorded, text).partition("#")[2] == reference

    def _at(self, key: str, message: str) -> ext.Mismatch:
        package = self.lockfile.packages.get(key)
        return ext.mismatch.in_lockfile(self.lockfile, message, package.line if package else None)


def _workspace_name(manifest: ext.Manifest) -> str:
    parent, folder = posixpath.split(manifest.folder)
    scope = posixpath.basename(parent)
    return manifest.name or (f"{scope}/{folder}" if scope.startswith("@") else folder)
