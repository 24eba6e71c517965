"""The versions of Node that a project promises to run on."""

from collections.abc import Iterable

from codegenie import Snapshot
from codegenie_node.project.manifest import Manifest, manifests
from codegenie_node.project.semver import is_range, lowest_versions, satisfies, version_key

_LATEST = 999


def promised(snapshot: Snapshot, manifest: Manifest) -> tuple[Manifest, str] | None:
    """Its `engines.node`, or else the root's, with the manifest that has it."""
    for holder in (manifest, manifests(snapshot)[0]):
        wanted = holder.strings("engines").get("node", "")
        if is_range(wanted) and lowest_versions(wanted):
            return holder, wanted
    return None


def versions_in(wanted: str, needs: Iterable[str] = ()) -> list[str]:
    """Those that the range names, the oldest that also meets `needs`, and each long-term line.

    Few who write `>=20` mean to promise 21 or 22.0, which packages often leave out.
    """
    ranges = {wanted, *needs}
    named = {version for range_ in ranges for version in lowest_versions(range_)}
    newest = min(max((version_key(version).major for version in named), default=0) + 6, 100)
    lines = {f"{major}.{_LATEST}.0" for major in range(4, newest, 2)}

    def fitting(versions: Iterable[str]) -> list[str]:
        fit = (version for version in versions if all(satisfies(version, r) for r in ranges))
        return sorted(fit, key=version_key)

    return fitting({*fitting(named)[:1], *lowest_versions(wanted), *lines})


def shown(version: str) -> str:
    return version.replace(f".{_LATEST}.0", "")
