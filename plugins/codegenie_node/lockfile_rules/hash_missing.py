"""An entry loses its hash, or comes without one where the base's entries have theirs."""

from codegenie_node.lockfile_rules.comparison import Comparison, Faults, LockSide, is_download
from codegenie_node.lockfile_rules.hashes import parse_hashes, strongest


def check(change: Comparison) -> Faults:
    bare = [(package, before) for package, hashes, before in change.downloads() if not hashes]
    if not bare or change.base.lockfile is None:
        return
    usual = [parse_hashes(p.integrity) for p in change.base.packages if is_download(p)]
    hashed = 2 * sum(map(bool, usual)) >= len(usual)
    excused = _never_hashed(change.head)
    for package, before in bare:
        needs_hash = hashed and package.source == "registry" and package.name not in excused
        if before:
            yield change.fault(package, "has lost its integrity hash")
        elif before is None and needs_hash:
            yield change.fault(package, "has no integrity hash, unlike the base's entries")


def _never_hashed(side: LockSide) -> set[str]:
    """Yarn 2 and later record no hash for an optional package that suits only some platforms."""
    if side.manager is None or side.manager.name != "yarn":
        return set()
    if any(strongest(parse_hashes(package.integrity)) for package in side.packages):
        return set()
    return {package.name for edge, package in side.edges() if edge.kind == "optional"}
