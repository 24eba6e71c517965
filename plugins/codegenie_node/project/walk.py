"""Walking nested settings, and graphs of dependencies."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from math import inf
from typing import TypeVar

T = TypeVar("T")


def leaves(value: object, depth: float = inf) -> Iterator[tuple[tuple[str, ...], object]]:
    """Each value in nested objects, with its keys. YAML's aliases can loop, so give it a depth."""
    if not isinstance(value, dict):
        yield (), value
    elif depth:
        for key, inner in value.items():
            yield from (((str(key), *keys), leaf) for keys, leaf in leaves(inner, depth - 1))


def reach(starts: Iterable[T], neighbours: Callable[[T], Iterable[T | None]]) -> set[T]:
    """The starts, and all that they lead to. None leads nowhere."""
    found = set(starts)
    pending = list(found)
    while pending:
        new = {node for node in neighbours(pending.pop()) if node is not None} - found
        found |= new
        pending += new
    return found


def dependencies_first(graph: Mapping[T, Iterable[T]]) -> list[T]:
    """Each node after those that it needs. With a cycle, the order stays as it is."""
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError:
        return list(graph)
