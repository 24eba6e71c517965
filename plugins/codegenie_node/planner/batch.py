"""Which upgrades to apply in one pass. The rest are planned again on its result."""

from collections.abc import Sequence

from codegenie.ext import Upgrade
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.remedies import Pin, remedy_of
from codegenie_node.project.semver import is_newer


def next_batch(graph: Graph, upgrades: Sequence[Upgrade]) -> list[Upgrade]:
    """No two of them move the same copy, or a package and its dependent."""
    ready = [upgrade for upgrade in upgrades if not _may_be_overtaken(graph, upgrade, upgrades)]
    batch: list[Upgrade] = []
    moving: set[str] = set()
    touched: set[str] = set()
    for upgrade in ready or upgrades:  # in a cycle, each waits for another
        pins = remedy_of(upgrade).pins
        moves = {pin.use.target for pin in pins}
        touches = moves | {pin.use.owner for pin in pins if not pin.use.direct}
        if moving.isdisjoint(touches) and touched.isdisjoint(moves):
            batch.append(upgrade)
            moving |= moves
            touched |= touches
    return batch


def _may_be_overtaken(graph: Graph, upgrade: Upgrade, upgrades: Sequence[Upgrade]) -> bool:
    """Going first, it could leave a needless override, or what a version on the way needed."""
    others = [pin for other in upgrades if other is not upgrade for pin in remedy_of(other).pins]
    moving = {pin.use.target for pin in others}
    return any(
        any(_goes_further(other, pin) for other in others)
        or (pin.override and any(u.owner in moving for u in graph.above(pin.use) if not u.direct))
        for pin in remedy_of(upgrade).pins
    )


def _goes_further(pin: Pin, than: Pin) -> bool:
    return pin.use == than.use and is_newer(pin.release.version, than.release.version)
