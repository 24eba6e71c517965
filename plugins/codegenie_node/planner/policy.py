"""Which releases may be chosen."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

from codegenie.ext import AdvisoryStore, Obstacle
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.registry import Registry, Release
from codegenie_node.project.semver import is_newer, is_range, is_version, satisfies, version_key


@dataclass(frozen=True, kw_only=True)
class Policy:
    registry: Registry
    store: AdvisoryStore
    cutoff: float
    """Nothing published after this moment is chosen."""
    node: str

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

    def successors(self, graph: Graph, key: str) -> list[Release]:
        """What may take a copy's place, the oldest first."""
        package = graph.packages[key]
        if package.source != "registry" or graph.is_sealed(key):
            return []
        newer = [] if graph.patch_of(package) else self.newer(package.name, package.version)
        known, nodes = self.advisories(package.name, package.version), self.nodes(graph, key)
        return [release for release in newer if not self.objection(release, known, nodes)]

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
            whose = "this machine has" if node == self.node else "the project's `engines` allow"
            return Obstacle("engines", f"{release} needs Node {release.node}, and {whose} {node}")
        if release.published and release.published > self.cutoff:
            day = datetime.fromtimestamp(release.published, UTC).date()
            return Obstacle("too_new", f"{release} was only published on {day}")
        return None


def runs_on(release: Release, node: str) -> bool:
    return not release.node or not is_range(release.node) or satisfies(node, release.node)
