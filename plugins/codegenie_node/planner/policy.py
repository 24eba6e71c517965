"""Which releases may be chosen."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice

from codegenie.ext import AdvisoryStore, Obstacle, is_malware
from codegenie_node.managers.protocol import ReleaseAge
from codegenie_node.managers.registry import Registry, Release
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.suspects import Suspects
from codegenie_node.project.semver import (
    is_newer,
    is_range,
    is_version,
    line_of,
    lowest_versions,
    satisfies,
    version_key,
)


@dataclass(frozen=True, kw_only=True)
class Policy:
    registry: Registry
    store: AdvisoryStore
    now: float
    ages: Sequence[ReleaseAge]
    """Ours, and the package manager's. A release must be old enough for each."""
    node: str
    typescript: str | None = None
    """The project's version, if it has one."""
    suspects: Suspects = field(default_factory=Suspects)
    _advisories: dict[tuple[str, str], frozenset[str]] = field(default_factory=dict)

    @property
    def cutoff(self) -> float:
        """What was published before this moment is old enough for every rule."""
        return max(0, self.now - max(age.seconds for age in self.ages))

    def is_malware(self, name: str, version: str) -> bool:
        return any(map(is_malware, self.store.affecting(name, version)))

    def advisories(self, name: str, version: str) -> frozenset[str]:
        if (name, version) not in self._advisories:
            found = self.store.affecting(name, version)
            self._advisories[name, version] = frozenset(advisory.id for advisory in found)
        return self._advisories[name, version]

    def drawbacks(self, release: Release) -> tuple[bool, bool, bool]:
        """A sort key: it is deprecated, it pins a vulnerable release, its types are too new."""
        pinned = ((name, spec) for name, spec in release.needs.items() if is_version(spec))
        vulnerable = any(self.advisories(name, version) for name, version in pinned)
        only_types = release.name.startswith("@types/")
        return release.deprecated, vulnerable, only_types and self.outruns_typescript(release)

    def outruns_typescript(self, release: Release) -> bool:
        """Whether its declarations were written for a later compiler than the project's.

        DefinitelyTyped states the oldest that it supports. Others only show which they build with.
        """
        oldest = min(map(version_key, lowest_versions(release.typescript or "")), default=None)
        digits = 2 if release.name.startswith("@types/") else 1
        if oldest is None or self.typescript is None:
            return False
        return oldest[:digits] > version_key(self.typescript)[:digits]

    def newer(self, name: str, version: str) -> list[Release]:
        """Prereleases count only on the way to the release that `version` leads up to."""
        return [
            release
            for release in self.registry.releases(name)
            if is_newer(release.version, version)
            if not version_key(release.version).is_prerelease
            or version_key(release.version)[:3] == version_key(version)[:3]
        ]

    def earlier(self, name: str, version: str) -> list[Release]:
        """The nearest first, without prereleases and malware."""
        return [
            release
            for release in reversed(self.registry.releases(name))
            if is_newer(version, release.version) and not version_key(release.version).is_prerelease
            if not self.is_malware(name, release.version)
        ]

    def successors(self, graph: Graph, key: str) -> list[Release]:
        """What may take a copy's place, the smallest step first. Only malware allows one back."""
        package = graph.packages[key]
        name, version = package.name, package.version
        if package.source != "registry" or graph.is_sealed(key) or graph.patch_of(package):
            return []
        known, nodes = self.advisories(name, version), self.nodes(graph, key)
        newer = [r for r in self.newer(name, version) if not self.objection(r, known, nodes)]
        if not self.is_malware(name, version):
            return newer
        back = (r for r in self.earlier(name, version) if not self.objection(r, known, nodes))
        steps = [*(r for r in newer if not self.is_malware(name, r.version)), *islice(back, 1)]
        return sorted(steps, key=lambda release: line_of(release.version) != line_of(version))

    def nodes(self, graph: Graph, key: str) -> set[str]:
        """The releases of Node that a copy runs on, among those that matter."""
        package = graph.packages[key]
        old = self.registry.release(package.name, package.version)
        return {n for n in (self.node, *graph.oldest_nodes[key]) if not old or runs_on(old, n)}

    def objection_for(self, graph: Graph, keys: Sequence[str], release: Release) -> Obstacle | None:
        """Why not this release, in the place of these copies of one other."""
        old = graph.packages[keys[0]]
        nodes = {node for key in keys for node in self.nodes(graph, key)}
        return self.objection(release, self.advisories(old.name, old.version), nodes)

    def objection(
        self, release: Release, known: Collection[str], nodes: Collection[str]
    ) -> Obstacle | None:
        """Why not this release. `known` are the advisories that the project has anyway."""
        if added := self.advisories(release.name, release.version).difference(known):
            step = f"Wait for a release of {release.name} without {min(added)}."
            return Obstacle("adds_vulnerability", f"{release} has {min(added)}", release.name, step)
        if refused := [node for node in nodes if not runs_on(release, node)]:
            node = min(refused, key=version_key)
            whose = "the gate runs on" if node == self.node else "the project's `engines` allow"
            message = f"{release} needs Node {release.node}, and {whose} {node}"
            later = (v for v in lowest_versions(release.node or "") if is_newer(v, node))
            needed = min(later, key=version_key, default=release.node)
            return Obstacle("engines", message, release.name, f"Move to Node {needed}.")
        for age in sorted(self.ages, key=lambda age: -age.seconds):
            exempt = age.exempts(release.name, release.version)
            if release.published and release.published > self.now - age.seconds and not exempt:
                day = datetime.fromtimestamp(release.published, UTC).date()
                message = f"{release} was only published on {day}, which is too new for"
                step = f"Wait until {release} is old enough."
                return Obstacle("too_new", f"{message} {age.setting}", release.name, step)
        return self.suspects.objection(release, self.registry, self.now)


def runs_on(release: Release, node: str) -> bool:
    return not release.node or not is_range(release.node) or satisfies(node, release.node)
