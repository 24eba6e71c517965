"""The ways to give a dependent a safe release, the least invasive first."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from operator import or_

from codegenie.ext import Upgrade
from codegenie_node.managers.registry import Release
from codegenie_node.planner.bundles import Bundle
from codegenie_node.planner.graph import Graph, Use
from codegenie_node.planner.lock_format import Setting
from codegenie_node.planner.policy import Policy
from codegenie_node.planner.text_edits import range_of, widen, with_range
from codegenie_node.project.semver import is_newer, line_of, satisfies, version_key
from codegenie_node.settings import RECIPES, Recipe

_NEAR, _FAR = 3, 8
"""How many parents up to look: for a compatible bump, and for a major one."""


@dataclass(frozen=True)
class Pin:
    """A use is to get a release. The project's own ranges widen where they must."""

    use: Use
    release: Release
    override: bool = False
    back: bool = False
    """It is a step back from malware, which a new range must not admit."""
    stays_under: str | None = None
    """It keeps its release while an override goes, and this range decides from then on."""

    def spec(self, old: str) -> str:
        """The range that takes the place of `old`."""
        if self.stays_under is not None:
            return self.stays_under
        version = self.release.version
        if self.override:
            return with_range(old, version if self.back else f"^{version}")
        widened = widen(old, version)
        return with_range(old, version) if self.back and widened != old else widened

    def new_ranges(self, graph: Graph) -> list[tuple[Setting, str]]:
        """The project's own ranges that must change, with what each becomes."""
        own = () if self.override else graph.wanted(self.use).settings
        return [(old, new) for old in own if (new := self.spec(old.spec)) != old.spec]


@dataclass(frozen=True)
class Remedy:
    """Pins that together remove a vulnerable release. `|` keeps the more invasive recipe."""

    recipe: Recipe
    pins: tuple[Pin, ...] = ()
    limits: Mapping[str, tuple[Release, ...]] = field(default_factory=dict)
    """The releases that will do, for packages between the pins and the vulnerable one."""
    replaces: frozenset[tuple[str, str]] = frozenset()
    """The releases that those packages have now."""
    apart: bool = False
    """What the new releases need gets copies of its own, so other dependents keep theirs."""
    footprint: set[str] = field(default_factory=set, init=False, compare=False)
    """The names of what it brought in or took away, once it has been applied."""

    def __or__(self, other: "Remedy") -> "Remedy":
        pins = sorted((*self.pins, *other.pins), key=lambda pin: version_key(pin.release.version))
        return Remedy(
            max(self.recipe, other.recipe, key=RECIPES.index),
            tuple({pin.use: pin for pin in pins}.values()),
            {**self.limits, **other.limits},
            self.replaces | other.replaces,
            self.apart or other.apart,
        )


def remedy_of(upgrade: Upgrade) -> Remedy:
    remedy = upgrade.steps[0]
    assert isinstance(remedy, Remedy)
    return remedy


class Remedies:
    def __init__(self, graph: Graph, policy: Policy, recipes: Collection[str]) -> None:
        self.graph, self.policy, self.recipes = graph, policy, recipes
        self._moves: dict[object, Remedy | None] = {}
        self._useless: set[Release] = set()

    def rule_out(self, remedy: Remedy) -> None:
        """Its parents turned out not to help, and their closest kin are unlikely to."""
        digits = 1 if remedy.recipe == "major" else 2
        for pin in (pin for pin in remedy.pins if pin.release.name not in remedy.limits):
            version = version_key(pin.release.version)
            kin = version[: digits + (version[0] == 0)]
            releases = self.policy.registry.releases(pin.release.name)
            self._useless |= {r for r in releases if version_key(r.version)[: len(kin)] == kin}
        self._moves.clear()

    def for_copies(self, good: dict[str, list[Release]], goal: frozenset[str]) -> Iterator[Remedy]:
        """Each gives every use of these copies one of the copy's `good` releases, or none at all.

        A bundle must be free of the advisories in `goal`.
        """
        ways = (way for key in good for way in self.ways(key, good[key], goal).values())
        sources = [(remedy for remedy in way if remedy.recipe in self.recipes) for way in ways]
        heads = [next(source, None) for source in sources]
        while heads and all(heads):
            remedy = reduce(or_, filter(None, heads))
            yield remedy
            # The most invasive part is the likeliest to have failed.
            later = [
                next(source, None) if head and head.recipe == remedy.recipe else head
                for head, source in zip(heads, sources, strict=True)
            ]
            pairs = list(zip(heads, later, strict=True))
            # The project's own major upgrade may do, once an override stands in for a parent's.
            if remedy.recipe == "major" and any(new and new is not old for old, new in pairs):
                later = [new or old for old, new in pairs]
            heads = later

    def ways(
        self, key: str, good: Sequence[Release], goal: frozenset[str]
    ) -> dict[Use | None, Iterator[Remedy]]:
        """The remedies for each use of a copy. A sealed one has only those of its bundle."""
        graph = self.graph
        if graph.is_sealed(key):
            sealer = graph.sealer(key)
            return {None: self._by_bundle(sealer, key, goal) if sealer else iter(())}
        uses = self._deciding(key)
        shared = self._shared(key, good)
        ways: dict[Use | None, Iterator[Remedy]] = {u: self._for_use(u, shared) for u in uses}
        bundled = list(filter(graph.is_bundled, uses))
        for use in bundled:
            # The others should not keep the vulnerable copy because one bundle has to.
            rest = ways[use] if len(bundled) < len(uses) else ()
            ways[use] = chain(self._by_bundle(use.owner, key, goal), rest)
        return ways

    def _by_bundle(self, sealer: str, key: str, goal: frozenset[str]) -> Iterator[Remedy]:
        bundle = Bundle(self.graph, self.policy, sealer, key, goal)
        successors = self.policy.successors(self.graph, sealer)
        for release in bundle.freeing([r for r in successors if r not in self._useless]):
            depth = _FAR if "major" in self.recipes else _NEAR
            later = [r for r in successors if not is_newer(release.version, r.version)]
            # A parent that pins it exactly may have passed over this release.
            remedy = self.move(sealer, [release], depth) or self.move(sealer, later, depth)
            if remedy and not bundle.adds_advisory(release):
                recipe: Recipe = "major" if remedy.recipe == "major" else "parent"
                own = Remedy(recipe, (), bundle.limits(release), bundle.replaced(release))
                yield replace(remedy | own, recipe=recipe)

    def move(self, key: str, good: Sequence[Release], depth: int = _NEAR) -> Remedy | None:
        """The least invasive way to move a whole copy or be rid of it, without an override."""
        memo = (key, tuple(good), depth)
        if memo not in self._moves:
            self._moves[memo] = None
            whole: Remedy | None = Remedy("lockfile") if good or self.graph.uses[key] else None
            for use in self._deciding(key):
                own = whole and next(self._by_range(use, self._shared(key, good)), None)
                part = own or (whole and self._by_parent(use, good, depth))
                whole = whole | part if whole and part else None
            self._moves[memo] = whole
        return self._moves[memo]

    def move_use(self, use: Use, release: Release) -> Remedy | None:
        """By its own range, which widens if it is the project's."""
        return next(self._by_range(use, [release]), None)

    def _deciding(self, key: str) -> list[Use]:
        """A peer takes what its neighbours chose, unless it is the only reason for the copy."""
        uses = self.graph.uses[key]
        return [use for use in uses if use.direct or use.edge.kind != "peer"] or uses

    def _shared(self, key: str, good: Sequence[Release]) -> Sequence[Release]:
        """Start at a release that suits all who can be suited, so that one copy stays one."""
        ranges = [self.graph.wanted(use) for use in self.graph.uses[key]]
        ranges = [wanted for wanted in ranges if any(wanted.admits(r.version) for r in good)]
        suits = (n for n, r in enumerate(good) if all(w.admits(r.version) for w in ranges))
        return good[next(suits, 0) :]

    def _for_use(self, use: Use, good: Sequence[Release]) -> Iterator[Remedy]:
        own = list(self._by_range(use, good))
        yield from own
        wanted = self.graph.wanted(use)
        # Some managers can't record a linked folder's new range, so an override may follow.
        if use.direct or any(s.path != self._linked_path(use) for s in wanted.settings):
            return
        near = self._by_parent(use, good, _NEAR)
        in_range = any(remedy.recipe == "lockfile" for remedy in own)
        if near and near.recipe != "major":
            yield near
        # To be rid of a package that has no fix is not worth a major upgrade that nobody asked for.
        elif good and "major" in self.recipes:
            yield from filter(None, [self.by_any_parent(use, good)])
        old = self.graph.packages[use.target]
        before = self.policy.registry.release(old.name, old.version)
        # A parent that calls `require` would break, perhaps where no test looks.
        loadable = [r for r in good if not r.esm_only or (before and before.esm_only)]
        if not in_range and loadable and use.edge.kind != "peer":
            pin = self._pin(use, self._first(loadable, old.version))
            yield Remedy("override", (replace(pin, override=True),))

    def _linked_path(self, use: Use) -> str | None:
        manifest = self.graph.manifest_of(use)
        return manifest.path if manifest else None

    def _by_range(self, use: Use, good: Sequence[Release]) -> Iterator[Remedy]:
        """Within the range that there is, then by widening it if it is the project's."""
        wanted, old = self.graph.wanted(use), self.graph.packages[use.target].version
        inside = [release for release in good if wanted.admits(release.version)]
        yield from self._variants("lockfile", use, inside)
        if not wanted.settings:
            return
        outside = [release for release in good if release not in inside]
        same_line = [release for release in outside if line_of(release.version) == line_of(old)]
        yield from self._variants("override" if wanted.forced else "direct", use, same_line)
        later = [release for release in outside if release not in same_line]
        if later:
            yield Remedy("major", (self._pin(use, self._first(later, old)),))

    def _variants(self, recipe: Recipe, use: Use, good: Sequence[Release]) -> Iterator[Remedy]:
        """The smallest step; the same with its own dependencies; the newest of that line."""
        if not good:
            return
        old = self.graph.packages[use.target]
        first = self._first(good, old.version)
        yield Remedy(recipe, (self._pin(use, first),))
        if self.graph.format.shares_copies and any(
            not satisfies(self.graph.packages[edge.target].version, range_of(spec))
            for edge in old.dependencies
            if edge.target and (spec := first.needs.get(edge.name))
            if len(self.graph.uses[edge.target]) > 1
        ):
            yield Remedy(recipe, (self._pin(use, first),), apart=True)
        line = [r for r in good if line_of(r.version) == line_of(first.version)]
        last = [release for release in line if release.deprecated == first.deprecated][-1]
        if last is not first:
            yield Remedy(recipe, (self._pin(use, last),))

    def _pin(self, use: Use, release: Release) -> Pin:
        old = self.graph.packages[use.target].version
        return Pin(use, release, back=is_newer(old, release.version))

    def by_any_parent(self, use: Use, good: Sequence[Release]) -> Remedy | None:
        """By a major upgrade, if need be."""
        return self._by_parent(use, good, _FAR)

    def _by_parent(self, use: Use, good: Sequence[Release], depth: int) -> Remedy | None:
        if use.direct or depth == 0 or self.graph.wanted(use).settings:
            return None
        name = use.edge.name
        self.policy.registry.fetch(self.graph.owners([use.target]))
        ranges: dict[str | None, bool] = {None: True}  # a parent may drop the dependency

        def frees(parent: Release) -> bool:
            spec = (parent.peers | parent.needs).get(name)
            if spec is not None and spec not in ranges:
                ranges[spec] = any(satisfies(r.version, range_of(spec)) for r in reversed(good))
            return ranges[spec] and name not in parent.bundled and parent not in self._useless

        parents = list(filter(frees, self.policy.successors(self.graph, use.owner)))
        remedy = self.move(use.owner, parents, depth - 1)
        if remedy is None:
            return None
        recipe: Recipe = "major" if remedy.recipe == "major" else "parent"
        old = self.graph.packages[use.target]
        own = Remedy(recipe, (), {old.name: tuple(good)}, frozenset([(old.name, old.version)]))
        return replace(remedy | own, recipe=recipe)

    def _first(self, good: Sequence[Release], old: str) -> Release:
        """A backport beats a later line, whatever its drawbacks."""
        backports = [release for release in good if line_of(release.version) == line_of(old)]
        line = line_of(good[0].version)
        lowest = [r for r in good if line_of(r.version) == line and not r.deprecated]
        candidates = backports or lowest or good
        # A line that went ESM-only for one release, and back, did so by mistake.
        loadable = [r for r in candidates if candidates[-1].esm_only or not r.esm_only]
        return min(loadable, key=self.policy.drawbacks)
