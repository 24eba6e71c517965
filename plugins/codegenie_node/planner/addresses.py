"""The URL to record for a new release: like its neighbours', not like this machine's mirror."""

from collections import Counter

from codegenie_node.planner.graph import Graph
from codegenie_node.planner.registry import Release
from codegenie_node.project.lockfile import LockedPackage


def address_of(release: Release, graph: Graph) -> str | None:
    """None where the lockfile leaves such URLs out."""
    scope = _scope(release.name)
    locked = [p for p in graph.packages.values() if p.source == "registry" and not p.bundled]
    namesakes = [package for package in locked if package.name == release.name]
    in_scope = [package for package in locked if _scope(package.name) == scope]
    unscoped = [package for package in locked if not _scope(package.name)]
    forms = Counter(map(_form, namesakes or in_scope or unscoped or locked))
    form = forms.most_common(1)[0][0] if forms else None
    if form is None:
        return None
    if not form or (not in_scope and graph.registry.has_own(scope)):
        return release.tarball
    prefix, scoped_file = form
    file = release.name if scoped_file else release.name.rpartition("/")[2]
    return f"{prefix}{release.name}/-/{file}-{release.version}.tgz"


def _scope(name: str) -> str:
    return name.rpartition("/")[0]


def _form(package: LockedPackage) -> tuple[str, bool] | tuple[()] | None:
    """The registry's URL, and whether it repeats the scope in file names. Empty if unusual."""
    if not package.resolved:
        return None
    url = package.resolved.replace("%2f", "/").replace("%2F", "/")
    for file in (package.name.rpartition("/")[2], package.name):
        if url.endswith(tail := f"{package.name}/-/{file}-{package.version}.tgz"):
            return url.removesuffix(tail), "/" in file
    return ()
