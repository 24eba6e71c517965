"""Overrides that no longer change what is installed, or that only one dependent still needs."""

from collections.abc import Iterator
from dataclasses import dataclass

from codegenie.ext import Refused
from codegenie_node.planner.editor import LockEditor
from codegenie_node.planner.graph import Graph, Use
from codegenie_node.planner.lock_format import Forced, Setting
from codegenie_node.planner.policy import Policy
from codegenie_node.planner.remedies import Pin
from codegenie_node.project.semver import is_range, satisfies
from codegenie_node.project.spec import parse_spec

_FIELDS = {"overrides", "resolutions"}


@dataclass(frozen=True)
class Removal:
    old: Setting
    new: Setting | None
    """The narrower override that takes its place."""
    pins: tuple[Pin, ...]
    """They hold each dependent at the release that it has."""
    note: str


class Needless:
    def __init__(self, graph: Graph, editor: LockEditor, policy: Policy) -> None:
        self._graph, self._editor, self._policy = graph, editor, policy

    def removals(self) -> list[Removal]:
        found = self._graph.registry.together(self._removal, self._graph.forced)
        return list(filter(None, found))

    def _removal(self, rule: Forced) -> Removal | None:
        graph, setting = self._graph, rule.setting
        # An alias, a patch, a reference or a removal says more than which version to take.
        plain = _is_plain(setting.spec) and _FIELDS.intersection(setting.keys[:2])
        asking = [use for uses in graph.uses.values() for use in uses if use.edge.name == rule.name]
        if not plain or not all(use.target for use in asking):
            return None
        asking = [use for use in asking if graph.in_scope(rule, use)]
        asking = [use for use in asking if not graph.is_sealed(use.target)]
        graph.registry.fetch({rule.name, *graph.owners(use.target for use in asking)})
        ranges = {use: self._own_range(use) for use in asking}
        bound = {u: own for u, own in ranges.items() if rule in graph.rules(rule.name, own or "*")}
        # One that the lockfile does not obey may yet change the next install.
        releases = [graph.release(use.target) for use in bound]
        if not all(release and satisfies(release.version, setting.spec) for release in releases):
            return None
        needy = [use for use, own in bound.items() if not self._is_free(rule, use, own)]
        pins = tuple(self._pins(rule, bound, needy))
        label = f"The override {_label(setting)}"
        if not needy:
            why = "its dependents' own ranges give the same" if bound else "nothing falls under it"
            return Removal(setting, None, pins, f"{label} is removed: {why}.")
        if len(needy) < len(bound) and (new := self._narrowed(rule, needy)):
            owner = graph.packages[needy[0].owner].name
            return Removal(setting, new, pins, f"{label} is narrowed to {owner}, which needs it.")
        return None

    def _own_range(self, use: Use) -> str | None:
        """As its author wrote it, since some lockfiles record the override in its place."""
        if manifest := self._graph.manifest_of(use):
            return manifest.dependencies.get(use.edge.name)
        release = None if use.direct else self._graph.release(use.owner)
        return (release.peers | release.needs).get(use.edge.name) if release else None

    def _is_free(self, rule: Forced, use: Use, own: str | None) -> bool:
        """Whether neither this install nor one without the lockfile would differ without it."""
        graph, policy = self._graph, self._policy
        locked = graph.packages[use.target]
        if own is None or not _is_plain(own) or not satisfies(locked.version, own):
            return False
        others = (other for other in graph.rules(rule.name, own) if graph.in_scope(other, use))
        if any(not satisfies(locked.version, other.setting.spec) for other in others):
            return False
        fitting = [
            r.version for r in policy.registry.releases(rule.name) if satisfies(r.version, own)
        ]
        if not fitting or not satisfies(fitting[-1], rule.setting.spec):
            return False
        known = policy.advisories(rule.name, locked.version)
        return policy.advisories(rule.name, fitting[-1]) <= known

    def _narrowed(self, rule: Forced, needy: list[Use]) -> Setting | None:
        graph = self._graph
        if rule.parent or rule.selector or any(u.direct or u.edge.kind == "peer" for u in needy):
            return None
        try:
            new, *more = {self._editor.override(graph, use, rule.setting.spec) for use in needy}
        except Refused:
            return None
        taken = any(other.setting.keys == new.keys for other in graph.forced)
        published = all(graph.release(use.owner) for use in needy)
        return new if published and not more and not taken else None

    def _pins(self, rule: Forced, bound: dict[Use, str | None], needy: list[Use]) -> Iterator[Pin]:
        for use, own in bound.items():
            if use.edge.kind != "peer" and (release := self._graph.release(use.target)):
                yield Pin(use, release, stays_under=rule.setting.spec if use in needy else own)


def _is_plain(spec: str) -> bool:
    parsed = parse_spec(spec)
    return parsed.kind == "range" and not parsed.alias and is_range(spec)


def _label(setting: Setting) -> str:
    field = next(number for number, key in enumerate(setting.keys) if key in _FIELDS)
    keys = (key for key in setting.keys[field + 1 :] if key != ".")
    return f"of {' > '.join(keys)} to {setting.spec}"
