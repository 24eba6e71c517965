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
    suspects: Suspects = field(default_factory=Suspects)

    @property
    def cutoff(self) -> float:
        """What was published before this moment is old enough for every rule."""
        return max(0, self.now - max(age.seconds for age in self.ages))

    def is_malware(self, name: str, version: str) -> bool:
        return any(map(is_malware, self.store.affecting(name, version)))

    def advisories(self, name: str, version: str) -> set[str]:
        return {advisory.id for advisory in self.store.affecting(name, version)}

    def drawbacks(self, release: Release) -> tuple[bool, bool]:
        """A sort key: whether it is deprecated, and whether it pins a vulnerable release."""
        pinned = ((name, spec) for name, spec in release.needs.items() if is_version(spec))
        return release.deprecated, any(self.advisories(name, version) for name, version in pinned)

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

    def objection(
        self, release: Release, known: Collection[str], nodes: Collection[str]
    ) -> Obstacle | None:
        """Why not this release. `known` are the advisories that the project has anyway."""
        if added := self.advisories(release.name, release.version).difference(known):
            return Obstacle("adds_vulnerability", f"{release} has {min(added)}")
        if refused := [node for node in nodes if not runs_on(release, node)]:
            node = min(refused, key=version_key)
            whose = "the gate runs on" if node == self.node else "the project's `engines` allow"
            return Obstacle("engines", f"{release} needs Node {release.node}, and {whose} {node}")
        for age in sorted(self.ages, key=lambda age: -age.seconds):
            exempt = age.exempts(release.name, release.version)
            if release.published and release.published > self.now - age.seconds and not exempt:
                day = datetime.fromtimestamp(release.published, UTC).date()
                message = f"{release} was only published on {day}, which is too new for"
                return Obstacle("too_new", f"{message} {age.setting}")
        return self.suspects.objection(release, self.registry, self.now)


def runs_on(release: Release, node: str) -> bool:
    return not release.node or not is_range(release.node) or satisfies(node, release.node)
