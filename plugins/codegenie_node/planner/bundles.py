"""Which release of a parent bundles, or shrinkwraps, a safe copy. Each look costs a download."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from codegenie_node.managers.registry import Contents, Release
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.policy import Policy
from codegenie_node.project.semver import line_of


@dataclass(frozen=True)
class Bundle:
    graph: Graph
    policy: Policy
    sealer: str
    key: str
    """The vulnerable copy."""
    goal: frozenset[str]
    """The advisories to be rid of."""

    def freeing(self, releases: Sequence[Release]) -> Iterator[Release]:
        """In the ranges that there are, in the same line, and then in the first later line.

        Of each, the newest comes first: it takes one look, and serves the whole bundle at once.
        """
        wanted = [self.graph.wanted(use) for use in self.graph.uses[self.sealer]]
        line = line_of(self.graph.packages[self.sealer].version)
        near = [release for release in releases if line_of(release.version) == line]
        inside = [r for r in near if all(range_.admits(r.version) for range_ in wanted)]
        yield from self._ends(inside)
        yield from self._ends([release for release in near if release not in inside])
        others = (release for release in releases if line_of(release.version) != line)
        lines = [list(group) for _, group in groupby(others, lambda r: line_of(r.version))]
        if lines and self._frees(lines[-1][-1]):
            yield from self._ends(lines[bisect_left(lines, True, key=lambda g: self._frees(g[-1]))])

    def adds_advisory(self, release: Release) -> bool:
        """Whether it brings one that the project does not have."""
        advisories = self.policy.advisories
        return any(
            advisories(name, version).difference(
                *(advisories(name, locked) for locked in self.graph.versions(name))
            )
            for name, version in self._contents(release)
        )

    def limits(self, release: Release) -> dict[str, tuple[Release, ...]]:
        """For the managers that resolve a bundle's packages as if they were any others."""
        name, contents = self.graph.packages[self.key].name, self._contents(release)
        releases = self.policy.registry.releases(name)
        return {name: tuple(r for r in releases if (name, r.version) in contents)}

    def replaced(self, release: Release) -> Contents:
        copy = self.graph.packages[self.key]
        return (self._only_here - self._contents(release)) | {(copy.name, copy.version)}

    @cached_property
    def _only_here(self) -> Contents:
        graph = self.graph
        inside = {key for key in graph.below([self.sealer]) if graph.is_sealed(key)}
        names = {key: (package.name, package.version) for key, package in graph.packages.items()}
        outside = {names[key] for key in names.keys() - inside}
        return frozenset(names[key] for key in inside) - outside

    def _ends(self, releases: Sequence[Release]) -> Iterator[Release]:
        """The newest and the oldest that will do, given that a fix stays in later releases."""
        releases = [release for release in releases if not release.deprecated] or releases
        if releases and self._frees(releases[-1]):
            yield releases[-1]
            oldest = releases[bisect_left(releases, True, key=self._frees)]
            if oldest is not releases[-1]:
                yield oldest

    def _frees(self, release: Release) -> bool:
        """Another version that the project has already is a finding of its own."""
        copy, contents = self.graph.packages[self.key], self.policy.registry.contents(release)
        others = self.graph.versions(copy.name) - {copy.version}
        return contents is not None and not any(
            self.goal & self.policy.advisories(name, version)
            for name, version in contents
            if name == copy.name and version not in others
        )

    def _contents(self, release: Release) -> Contents:
        return self.policy.registry.contents(release) or frozenset()
