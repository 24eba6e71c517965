"""A package's peer is in its range at the base, and is out of it or absent at the head."""

from collections.abc import Iterator
from typing import NamedTuple

from codegenie.ext import one_line
from codegenie_node.impact.change import Impact
from codegenie_node.impact.environment.installed import InstalledTree, Package, optional_peers
from codegenie_node.impact.environment.wording import departure_of, line_with, move_of
from codegenie_node.impact.outcome import Fault, Outcome
from codegenie_node.project.semver import is_range, is_version, satisfies
from codegenie_node.runtime.side import Sides

_DIRECT = ("dependencies", "devDependencies", "optionalDependencies")


class _Unmet(NamedTuple):
    workspace: Package
    package: Package
    name: str
    wanted: str
    peer: Package | None


def check(impact: Impact) -> Iterator[Outcome]:
    sides, moves = impact.context.shared(Sides), impact.moves
    suspects = [
        (unmet, move)
        for unmet in _unmet(sides.head.once(InstalledTree))
        if (
            move := (unmet.peer and move_of(moves, unmet.peer))
            or move_of(moves, unmet.package)
            or (unmet.name in moves.left and departure_of(moves, unmet.name))
        )
    ]
    if not suspects:
        return
    old = {(unmet.package.name, unmet.name) for unmet in _unmet(sides.base.once(InstalledTree))}
    for (workspace, package, name, wanted, peer), move in suspects:
        if (package.name, name) not in old:
            old.add((package.name, name))
            what = (
                f"{package.name} {package.version} needs the peer {name} {wanted}, and the head "
                f"has {peer.version if peer else 'none'}. At the base that peer is not unmet"
            )
            path = workspace.manifest.path
            line = line_with(impact.context.head, path, name, package.name)
            yield Fault(f"{move}: {one_line(what)}", path, line)


def _unmet(tree: InstalledTree) -> Iterator[_Unmet]:
    """Among production packages and those that the project names. Tools' insides are their own."""
    for folder, workspace in tree.workspaces.items():
        direct = {p.folder: p for p in tree.direct(folder, *_DIRECT)}
        for package in {**direct, **{p.folder: p for p in tree.production(folder)}}.values():
            if package.folder in tree.workspaces:
                continue
            for name, wanted in package.manifest.strings("peerDependencies").items():
                peer = tree.resolve(package.folder, name)
                if _is_unmet(package, name, wanted, peer, workspace):
                    yield _Unmet(workspace, package, name, wanted, peer)


def _is_unmet(
    package: Package, name: str, wanted: str, peer: Package | None, workspace: Package
) -> bool:
    declared = workspace.manifest.dependencies
    is_optional = name in optional_peers(package)
    if peer is None:
        is_needed = package.name in declared and not name.startswith("@types/")
        return is_needed and not is_optional and name not in declared and name != workspace.name
    # An optional peer that only happens to be within reach was never meant for it.
    if (is_optional and name not in declared) or not is_range(wanted):
        return False
    release = peer.version.partition("-")[0]
    fits = satisfies(peer.version, wanted) or satisfies(release, wanted)
    return is_version(release) and not fits
