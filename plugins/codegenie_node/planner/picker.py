"""Choosing versions for what a new release needs."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest

from codegenie.ext import Refused
from codegenie_node.managers.registry import Registry, Release
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.policy import Policy, runs_on
from codegenie_node.planner.remedies import Pin, Remedy
from codegenie_node.planner.text_edits import range_of
from codegenie_node.project.semver import satisfies, version_key
from codegenie_node.project.spec import parse_spec

_SAME_RELEASE_S = 3600


@dataclass(frozen=True)
class Need:
    parent: Release
    name: str
    """As the parent calls it."""
    spec: str
    """The parent's range, or the override that stands in for it."""

    @property
    def package(self) -> str:
        return parse_spec(self.spec).alias or self.name


@dataclass(frozen=True, kw_only=True, eq=False)
class Picker:
    """It takes what was newest when the upgrade was published, which its authors tested with.

    Today's newest may have left the project's compiler or Node behind.
    """

    graph: Graph
    policy: Policy
    root: Release
    nodes: Collection[str]
    leaving: Collection[tuple[str, str]]
    """Releases that are being replaced, so nothing new may lean on them."""
    limits: Mapping[str, tuple[Release, ...]]
    apart: bool

    def needs(self, release: Release) -> Iterator[Need]:
        """Its dependencies, under the project's overrides."""
        graph = self.graph
        # A bundle brings its own, and a git or tarball source that stays the same stays locked.
        settled = set(() if graph.hides_bundles else release.bundled) | {
            edge.name
            for key in graph.copies[release.name]
            for edge in graph.packages[key].dependencies
            if edge.spec == release.needs.get(edge.name) and not parse_spec(edge.spec).from_registry
        }
        for name, spec in release.needs.items():
            rules = graph.rules(name, spec)
            rules = [rule for rule in rules if rule.takes_parent(release.name, release.version)]
            forced = rules[0].setting.spec if rules else spec
            if forced.startswith("$"):
                forced = graph.manifests[""].dependencies.get(forced[1:], spec)
            if name not in settled:
                yield Need(release, name, forced)

    def accepts(self, need: Need, name: str, version: str) -> bool:
        """Whether a release that is there already will do."""
        fits = name == need.package and satisfies(version, range_of(need.spec))
        return fits and (name, version) not in self.leaving

    def locked(self, need: Need) -> str | None:
        """The version in the lockfile that will do. The parent's old choice comes first."""
        graph = self.graph
        before = {
            graph.packages[edge.target].version
            for key in graph.copies[need.parent.name]
            for edge in graph.packages[key].dependencies
            if edge.name == need.name and edge.target
        }
        fitting = (
            version
            for version in graph.versions(need.package)
            if self.accepts(need, need.package, version)
            if version in before or not self.policy.advisories(need.package, version)
        )
        return max(fitting, key=lambda v: (v in before, version_key(v)), default=None)

    def pick(self, need: Need) -> Release | None:
        """None for an optional dependency that was never published."""
        policy, name = self.policy, need.package
        if not parse_spec(need.spec).from_registry:
            raise Refused("unresolvable", f"{need.parent} takes {need.name} from {need.spec}")
        if (version := self.locked(need)) and (same := policy.registry.release(name, version)):
            return same
        fitting = [r for r in policy.registry.releases(name) if self.accepts(need, name, r.version)]
        if not fitting and need.name in need.parent.optional:
            return None
        if not fitting:
            message = f"{need.parent} needs {name}@{need.spec}, and no such release will do"
            raise Refused("unresolvable", message)
        fitting = [r for r in fitting if r in self.limits.get(name, ())] or fitting
        # A manager leaves out an optional dependency that does not suit its Node.
        optional = need.name in need.parent.optional
        nodes = [] if optional else [node for node in self.nodes if runs_on(need.parent, node)]
        known = {a for v in self.graph.versions(name) for a in policy.advisories(name, v)}
        for tolerated in (set(), known):
            if allowed := [r for r in fitting if not policy.objection(r, tolerated, nodes)]:
                return self._best(allowed)
        obstacle = policy.objection(fitting[-1], known, nodes)
        assert obstacle is not None
        message = f"{need.parent} needs {name}, and {obstacle.message}"
        raise Refused(obstacle.reason, message, blocker=name, step=obstacle.step)

    def walk(self, picks: dict[Need, Release], coming: Collection[Release]) -> Iterator[list[str]]:
        """Fill in `picks` for `root`. Before each level, yields the packages to look up."""
        level, seen = [self.root], {self.root}
        while level:
            missing = [n for parent in level for n in self.needs(parent) if not self.locked(n)]
            yield [need.package for need in missing]
            level = []
            for need in missing:
                ready = (r for r in (*seen, *coming) if self.accepts(need, r.name, r.version))
                newest = max(ready, key=lambda release: version_key(release.version), default=None)
                if release := newest or self.pick(need):
                    picks[need] = release
                    level += [] if release in seen else [release]
                    seen.add(release)

    def _best(self, allowed: list[Release]) -> Release:
        least = min(map(self.policy.drawbacks, allowed))
        current = [release for release in allowed if self.policy.drawbacks(release) == least]
        moment = self.root.published or 0
        # Packages that are released together reach the registry minutes apart.
        then = [r for r in current if (r.published or 0) <= moment + _SAME_RELEASE_S]
        return then[-1] if then else current[0]


def pickers_for(
    remedy: Remedy, graph: Graph, policy: Policy, leaving: Collection[tuple[str, str]]
) -> dict[Pin, Picker]:
    return {
        pin: Picker(
            graph=graph,
            policy=policy,
            root=pin.release,
            nodes=policy.nodes(graph, pin.use.target),
            leaving={*leaving, *remedy.replaces},
            limits=remedy.limits,
            apart=remedy.apart,
        )
        for pin in remedy.pins
    }


def closures(pickers: Collection[Picker], registry: Registry) -> dict[Picker, dict[Need, Release]]:
    """All that each root needs, at any depth, and that the lockfile lacks."""
    picks: dict[Picker, dict[Need, Release]] = {picker: {} for picker in pickers}
    coming = {picker.root for picker in pickers}
    # In step, so that one lookup serves a level of them all.
    walks = (picker.walk(picks[picker], coming) for picker in pickers)
    for level in zip_longest(*walks, fillvalue=()):
        registry.fetch(name for names in level for name in names)
    return picks
