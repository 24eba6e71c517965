"""Direct dependencies that are released in lockstep, and so are meant to be used in lockstep.

Many say so by no peer range, as with a framework and its template compiler.
"""

from collections.abc import Iterator

from codegenie_node.managers.registry import Registry, Release
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.remedies import Pin
from codegenie_node.project.semver import is_newer, line_of, version_key

_TOGETHER_S = 86_400


def kin_of(pin: Pin, graph: Graph) -> Iterator[tuple[str, Release]]:
    """Each copy that should follow a direct dependency, with its release of the same number.

    Within a line, only those follow that have the same version and never skip one.
    """
    old = graph.release(pin.use.target) if pin.use.direct else None
    new = pin.release
    if old is None or not new.repository or new.name.startswith("@types/") or pin.back:
        return
    leaps = line_of(old.version) != line_of(new.version)
    edges = (*graph.lockfile.importers[pin.use.owner], *graph.lockfile.importers[""])
    siblings = {
        edge.target: package
        for edge in edges
        if edge.target and (package := graph.packages[edge.target]).source == "registry"
        if package.name != new.name and not package.name.startswith("@types/")
        if line_of(package.version) == line_of(old.version)
        if leaps or package.version == old.version
    }
    registry = graph.registry
    registry.fetch(package.name for package in siblings.values())
    for key, package in siblings.items():
        theirs = registry.release(package.name, new.version)
        if theirs is None or not _came_together(new, theirs):
            continue
        ours, its = (_between(registry, name, old, new) for name in (new.name, package.name))
        if package.version in _versions(registry, new.name) and (leaps or ours == its):
            yield key, theirs


def _came_together(first: Release, second: Release) -> bool:
    apart = abs((first.published or 0) - (second.published or 0))
    return first.repository == second.repository and apart <= _TOGETHER_S


def _versions(registry: Registry, name: str) -> set[str]:
    return {r.version for r in registry.releases(name) if not version_key(r.version).is_prerelease}


def _between(registry: Registry, name: str, old: Release, new: Release) -> set[str]:
    versions = _versions(registry, name)
    return {v for v in versions if is_newer(v, old.version) and not is_newer(v, new.version)}
