"""What the gate is likely to reject, as far as the registry and earlier rejections show it."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from codegenie.ext import Upgrade
from codegenie_node.planner.blame import sole_mover
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.policy import Policy
from codegenie_node.planner.remedies import Pin, remedy_of
from codegenie_node.project.paths import TYPESCRIPT
from codegenie_node.project.semver import line_of
from codegenie_node.source.graph import ImportGraph

_EMITS_REQUIRE = re.compile(r'(?i)"module"\s*:\s*"commonjs"')


class Doubts:
    def __init__(self, graph: Graph, policy: Policy, rejected: Collection[Upgrade]) -> None:
        self._graph, self._policy, self._rejected = graph, policy, rejected

    def best(self, offers: Iterable[Upgrade]) -> Upgrade | None:
        """The first that is not rejected, unless it is in doubt and another removes as much."""
        left = (self._marked(offer) for offer in offers if offer not in self._rejected)
        first = next(left, None)
        if first is None or first.doubt is None:
            return first
        alike = takewhile(lambda offer: offer.advisories == first.advisories, left)
        return next((offer for offer in alike if offer.doubt is None), first)

    def _marked(self, upgrade: Upgrade) -> Upgrade:
        leaps = _leaps(upgrade)
        for other in self._rejected if leaps else ():
            if leaps & _broken_leaps(other):  # whatever else moves with it this time
                doubt = f"{other} has been rejected already"
                return replace(upgrade, doubt=doubt, likeness=other.likeness)
        pins = (pin for pin in remedy_of(upgrade).pins if pin.use.direct)
        doubts = (doubt for pin in pins for doubt in self._about(pin))
        return replace(upgrade, doubt=next(doubts, None) or self._failed_before(upgrade))

    def _failed_before(self, upgrade: Upgrade) -> str | None:
        """Many vulnerable packages may wait for one parent's next major version."""
        leaps = _leaps(upgrade)
        for other in self._rejected if leaps else ():
            # What was refused for one release, such as a dependency's advisory, binds no other.
            is_telling = other.faults or set(other.moves) <= set(upgrade.moves)
            if is_telling and set() < _leaps(other) <= leaps and not _mends_types(upgrade, other):
                return f"{other} has been rejected already"
        return None

    def _about(self, pin: Pin) -> Iterator[str]:
        old, new, policy = self._graph.release(pin.use.target), pin.release, self._policy
        if old is None:
            return
        if new.esm_only and not old.esm_only and (path := self._requiring(pin.use.edge.name)):
            yield f"{new} is only an ES module, and {path} requires it"
        leaps = line_of(new.version) != line_of(old.version)
        too_new = leaps and policy.outruns_typescript(new) and not policy.outruns_typescript(old)
        if too_new and self._is_checked(pin.use.edge.name):
            yield f"{new} is typed for a later TypeScript than {policy.typescript}"

    def _is_checked(self, name: str) -> bool:
        typed = any(path.endswith(TYPESCRIPT) for path in self._importing(name))
        return typed or name.startswith("@types/")

    def _requiring(self, name: str) -> str | None:
        snapshot = self._graph.snapshot
        compiled = _EMITS_REQUIRE.search(snapshot.text_or_none("tsconfig.json") or "")
        call = re.compile(rf"""\brequire\(\s*['"]{re.escape(name)}['"]""".encode())
        for path in self._importing(name):
            if call.search(snapshot.read(path)) or (compiled and path.endswith(TYPESCRIPT)):
                return path
        return None

    def _importing(self, name: str) -> list[str]:
        return sorted(path for path, names in self._imports.packages.items() if name in names)

    @cached_property
    def _imports(self) -> ImportGraph:
        return ImportGraph(self._graph.snapshot)


def _leaps(upgrade: Upgrade) -> set[tuple[str, tuple[int, int]]]:
    """Each package that goes to another line, with that line."""
    moves = upgrade.moves if upgrade.recipe == "major" else ()
    return {(m.package, line_of(m.new)) for m in moves if line_of(m.old) != line_of(m.new)}


def _broken_leaps(rejected: Upgrade) -> set[tuple[str, tuple[int, int]]]:
    """Those that the project's code does not work with. A larger group may meet a peer range."""
    named = {sole_mover(fault) for fault in rejected.faults if fault.rule != "peer-unmet"}
    return {leap for leap in _leaps(rejected) if leap[0] in named}


def _mends_types(upgrade: Upgrade, rejected: Upgrade) -> bool:
    """Whether it also moves an `@types` package that had errors."""
    more = {move.package for move in upgrade.moves} - {move.package for move in rejected.moves}
    folders = [f"node_modules/{name}/" for name in more if name.startswith("@types/")]
    return any(folder in (fault.path or "") for fault in rejected.faults for folder in folders)
