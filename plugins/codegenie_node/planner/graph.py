"""Who asks for each locked copy, and in which words."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from codegenie import Snapshot
from codegenie_node.impact.environment.nodes import versions_in
from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.registry import Registry, Release
from codegenie_node.planner.lock_format import Forced, LockFormat, Setting
from codegenie_node.planner.text_edits import range_of
from codegenie_node.project.lockfile import Edge, LockedPackage
from codegenie_node.project.manifest import MANIFEST, SECTIONS, Manifest, manifests, read_manifest
from codegenie_node.project.semver import intersects, is_range, lowest_versions, satisfies
from codegenie_node.project.spec import parse_spec
from codegenie_node.project.walk import reach


@dataclass(frozen=True)
class Use:
    """One dependent's need for one locked copy."""

    owner: str
    """A key of the lockfile's packages; if `direct`, a workspace's folder."""
    direct: bool
    edge: Edge

    @property
    def target(self) -> str:
        return self.edge.target or ""


class Wanted(NamedTuple):
    """The range that decides a use's version."""

    spec: str
    settings: tuple[Setting, ...] = ()
    """Where the project says so. Empty if the range is another package's."""
    forced: bool = False

    def admits(self, version: str) -> bool:
        specs = (self.spec, *(setting.spec for setting in self.settings))
        return all(satisfies(version, range_of(spec)) for spec in specs)


class Graph:
    def __init__(self, snapshot: Snapshot, lock_format: LockFormat, registry: Registry) -> None:
        lockfile = manager_of(snapshot).read_lockfile(snapshot)
        assert lockfile is not None, "a project with findings has a lockfile, if only a private one"
        lock_format.require_support(lockfile)
        self.snapshot, self.format, self.registry = snapshot, lock_format, registry
        self.lockfile = lockfile
        self.packages = lockfile.packages
        self.manifests = {manifest.folder: manifest for manifest in manifests(snapshot)}
        self.forced = list(lock_format.forced(snapshot))
        self.hides_bundles = lock_format.hides_bundles(lockfile)
        self.uses: defaultdict[str, list[Use]] = defaultdict(list)
        self.copies: defaultdict[str, list[str]] = defaultdict(list)
        """The keys of each package that came from a registry."""
        for folder, edges in lockfile.importers.items():
            for edge in edges:
                self.uses[edge.target or ""].append(Use(folder, True, edge))
        for key, package in self.packages.items():
            if package.source == "registry":
                self.copies[package.name].append(key)
            for edge in package.dependencies:
                self.uses[edge.target or ""].append(Use(key, False, edge))

    @cached_property
    def records_peers(self) -> bool:
        """Old lockfiles have no edges to peers, even where their manager's new ones do."""
        edges = (edge for package in self.packages.values() for edge in package.dependencies)
        return self.format.records_peers and any(edge.kind == "peer" for edge in edges)

    def versions(self, name: str) -> set[str]:
        """Those that are locked, of a package from a registry."""
        return {self.packages[key].version for key in self.copies[name]}

    def wanted(self, use: Use) -> Wanted:
        """The override that is in effect, or else the dependent's own range."""
        name = use.edge.name
        version = self.packages[use.target].version
        own = tuple(self._in_manifest(self.manifest_of(use), name))
        # A peer range that is unmet already has no say in where the copy goes.
        own = tuple(s for s in own if s is own[-1] or not _is_unmet_peer(s, version))
        spec = own[-1].spec if own else self.declared(use)
        for rule in self.rules(name, spec):
            if rule.setting.spec.startswith("$"):
                settings = tuple(self._in_manifest(self.manifests[""], rule.setting.spec[1:]))
            else:
                settings = (rule.setting,)
            fits = settings and satisfies(version, range_of(settings[-1].spec))
            if fits and self.in_scope(rule, use):
                return Wanted(settings[-1].spec, (*own, *settings), forced=not own)
        unmet = use.edge.kind == "peer" and not own and not satisfies(version, range_of(spec))
        return Wanted("*" if unmet else spec, own)

    def in_scope(self, rule: Forced, use: Use) -> bool:
        if not rule.parent:
            return True
        uses = self.above(use)
        workspaces = (self.manifests.get(upper.owner) for upper in uses if upper.direct)
        parents = ((self.packages[u.target], u.edge.spec) for u in uses if u != use)
        return any(manifest and manifest.name == rule.parent for manifest in workspaces) or any(
            rule.takes_parent(p.name, p.version, range_of(spec)) for p, spec in parents
        )

    def manifest_of(self, use: Use) -> Manifest | None:
        """The project's own file that asks: a workspace's, or that of a folder that it links."""
        if use.direct:
            return self.manifests.get(use.owner)
        # What a folder offers as a peer range is for those who use it to meet.
        return self.linked.get(use.owner) if use.edge.kind != "peer" else None

    @cached_property
    def linked(self) -> dict[str, Manifest]:
        """By key, the manifest of each package that is a folder within the project."""
        folders = {k: p.resolved for k, p in self.packages.items() if p.source == "link"}
        paths = {key: f"{folder}/{MANIFEST}" for key, folder in folders.items() if folder}
        return {
            key: read_manifest(self.snapshot, path)
            for key, path in paths.items()
            if not path.startswith(("../", "/")) and path in self.snapshot
        }

    def declared(self, use: Use) -> str:
        """The dependent's own range, from the registry if the lockfile lacks it."""
        if use.direct or use.edge.kind == "peer" or self.format.records_ranges:
            return use.edge.spec
        release = self.release(use.owner)
        return release.needs.get(use.edge.name, use.edge.spec) if release else use.edge.spec

    def rules(self, name: str, spec: str) -> list[Forced]:
        """The overrides that may bear on a dependency, the narrowest first."""
        fitting = (
            rule
            for rule in self.forced
            if rule.name == name and intersects(range_of(spec), range_of(rule.selector))
        )
        return sorted(fitting, key=lambda rule: (not rule.parent, not rule.selector))

    def owners(self, keys: Iterable[str]) -> set[str]:
        """The names of the published packages that depend on these copies."""
        found = (self.packages[u.owner] for key in keys for u in self.uses[key] if not u.direct)
        return {package.name for package in found if package.source == "registry"}

    def above(self, use: Use) -> set[Use]:
        """`use`, and every use on a way from the project down to it."""
        return reach([use], lambda lower: () if lower.direct else self.uses[lower.owner])

    def beside(self, key: str, name: str) -> str | None:
        """The copy of `name` that the package at `key` gets, or would get, as a peer."""
        places = [self.packages[key].dependencies, *map(self._siblings, self.uses[key])]
        edges = (edge for edges in (*places, self.lockfile.importers[""]) for edge in edges)
        return next((edge.target for edge in edges if edge.name == name and edge.target), None)

    def is_sealed(self, key: str) -> bool:
        """Whether another package decides this copy's version."""
        return self.format.sealed(self.lockfile, key)

    def sealer(self, key: str) -> str | None:
        """The package in whose archive a sealed copy comes."""
        place = key
        while place := place.rpartition("/")[0]:
            if place in self.packages and not self.is_sealed(place):
                return place
        chain = self.chain(key)
        return next((upper for upper in reversed(chain) if not self.is_sealed(upper)), None)

    def is_bundled(self, use: Use) -> bool:
        """Whether the dependent gets a copy from its own archive, which the lockfile hides."""
        if not self.hides_bundles or use.direct:
            return False
        release = self.release(use.owner)
        return release is not None and use.edge.name in release.bundled

    def release(self, key: str) -> Release | None:
        """What the registry says of a locked copy."""
        package = self.packages[key]
        if package.source != "registry":
            return None
        return self.registry.release(package.name, package.version)

    def chain(self, key: str) -> list[str]:
        """The keys on a shortest way from the project down to a copy."""
        ways, seen = [[key]], {key}
        for way in ways:
            if any(use.direct for use in self.uses[way[0]]):
                return way
            owners = sorted({use.owner for use in self.uses[way[0]]} - seen)
            seen.update(owners)
            ways += ([owner, *way] for owner in owners)
        return [key]

    def below(self, keys: Iterable[str]) -> set[str]:
        """These copies, and all that they need at any depth."""
        return reach(keys, lambda key: (edge.target for edge in self.packages[key].dependencies))

    def patch_of(self, package: LockedPackage) -> str | None:
        """The project's own patch for a release, which another version would lose."""
        if declared := self.format.patch_of(self.snapshot, self.lockfile, package):
            return declared
        flat = package.name.replace("/", "{0}")
        forms = (("+", "+"), ("__", "@"), ("-", "-npm-"))  # patch-package, pnpm, Yarn
        starts = [flat.format(slash) + joint + package.version for slash, joint in forms]
        for path in self._patches:
            name = posixpath.basename(path).rpartition("++")[2]
            if name.startswith(tuple(start + end for start in starts for end in ".+-")):
                return path
        return None

    @cached_property
    def _patches(self) -> list[str]:
        return [path for path in self.snapshot.paths if path.endswith(".patch")]

    @cached_property
    def oldest_nodes(self) -> defaultdict[str, set[str]]:
        """For each copy, the oldest releases of Node that the project promises to ship it for.

        Like the gate, it passes over a Node that some locked package rules out already.
        """
        found: defaultdict[str, set[str]] = defaultdict(set)
        at_root = self.manifests[""].strings("engines").get("node", "")
        for folder, manifest in self.manifests.items():
            wanted = manifest.strings("engines").get("node", at_root)
            edges = [e for e in self.lockfile.importers.get(folder, ()) if e.kind != "dev"]
            if not lowest_versions(wanted):
                continue
            working = versions_in(wanted, filter(is_range, self._node_ranges(edges)))
            versions = {*working[:1], *lowest_versions(wanted).intersection(working)}
            for edge in edges:
                if edge.target and not versions <= found[edge.target]:
                    found[edge.target] |= versions
                    edges += self.packages[edge.target].dependencies
        return found

    def _node_ranges(self, edges: Iterable[Edge]) -> list[str]:
        """Of all that these are sure to install. If the lockfile has none, of these alone."""

        def required(edges: Iterable[Edge]) -> list[str]:
            return [edge.target for edge in edges if edge.target and edge.kind == "prod"]

        direct = required(edges)
        keys = reach(direct, lambda key: required(self.packages[key].dependencies))
        recorded = (self.format.engines(self.lockfile, key) for key in keys)
        if ranges := [str(table.get("node", "")) for table in recorded if isinstance(table, dict)]:
            return ranges
        published = [key for key in direct if self.packages[key].source == "registry"]
        self.registry.fetch(self.packages[key].name for key in published)
        return [release.node or "" for release in map(self.release, published) if release]

    def _siblings(self, use: Use) -> tuple[Edge, ...]:
        if use.direct:
            return self.lockfile.importers[use.owner]
        return self.packages[use.owner].dependencies

    def _in_manifest(self, manifest: Manifest | None, name: str) -> Iterator[Setting]:
        for section in SECTIONS:
            if manifest and (spec := manifest.strings(section).get(name)) is not None:
                setting = Setting(manifest.path, (section, name), spec)
                if (parsed := parse_spec(spec)).kind == "catalog":
                    listed = self.format.catalog(self.snapshot, name, parsed.target)
                    setting = listed or replace(setting, spec="*")
                yield setting


def _is_unmet_peer(setting: Setting, version: str) -> bool:
    return setting.keys[0] == "peerDependencies" and not satisfies(version, range_of(setting.spec))
