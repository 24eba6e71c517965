"""What a patch does to the locked packages, and where the project uses them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from codegenie import CodegenieError, GateContext, Snapshot
from codegenie.ext import RunContext
from codegenie_node.impact.moved import Moved, Moves
from codegenie_node.managers.protocol import manager_of
from codegenie_node.managers.resolution import with_lockfile
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.lockfile import Edge, Lockfile
from codegenie_node.project.manifest import MANIFEST
from codegenie_node.project.paths import is_test_path
from codegenie_node.runtime.node import tools_of
from codegenie_node.source.graph import ImportGraph
from codegenie_node.source.usage import Use, uses_in


@dataclass(frozen=True)
class Impact:
    context: GateContext
    moves: Moves

    @cached_property
    def graph(self) -> ImportGraph:
        return ImportGraph(self.context.head)

    @cached_property
    def uses(self) -> list[Use]:
        """At the head, tests included: of all that leads to a move, or is used undeclared."""
        return uses_in(self.graph, self.concerns)

    def concerns(self, path: str, name: str) -> bool:
        return bool(self.moves.reached(path, name)) or self.moves.is_undeclared(path, name)

    def moved_by(self, use: Use) -> Moved | None:
        """None if only something beneath the package has moved."""
        return self.moves.imported(use.chain.origin, use.chain.package)

    def sites(self, moved: Moved, *, tests: bool = False) -> list[Use]:
        """The places that call it, outside the tests or in them."""
        return [use for use in self._sites.get(moved, ()) if is_test_path(use.path) == tests]

    @cached_property
    def _sites(self) -> dict[Moved, list[Use]]:
        found: dict[Moved, dict[tuple[str, int, int], Use]] = {}
        for use in self.uses:
            if use.role == "call" and (moved := self.moved_by(use)):
                found.setdefault(moved, {}).setdefault((use.path, use.line, use.column), use)
        return {moved: list(places.values()) for moved, places in found.items()}


def impact_of(context: GateContext) -> Impact | None:
    """Ask for it as `context.shared(impact_of)`. None if no locked package moves or leaves."""
    with suppress(CodegenieError, StepFailed):  # the signals that read lockfiles report these
        base, head = (lockfile_of(context, side) for side in (context.base, context.head))
        if base and head:
            moves = Moves(base, head)
            return Impact(context, moves) if moves.packages or moves.left else None
    return None


def lockfile_of(context: RunContext, snapshot: Snapshot) -> Lockfile | None:
    """Workspaces with lockfiles of their own are joined to the root's."""
    if MANIFEST not in snapshot:
        return None
    snapshot = with_lockfile(snapshot, context.shared(tools_of))
    manager = manager_of(snapshot)
    read = (manager.read_lockfile(snapshot, path) for path in manager.lockfile_paths(snapshot))
    found = [lockfile for lockfile in read if lockfile]
    if len(found) < 2:
        return next(iter(found), None)
    apart = [_with_own_keys(lockfile) for lockfile in found]
    return Lockfile(
        path=found[0].path,
        packages={key: package for part in apart for key, package in part.packages.items()},
        importers={folder: edges for part in apart for folder, edges in part.importers.items()},
    )


def _with_own_keys(lockfile: Lockfile) -> Lockfile:
    def renamed(edges: tuple[Edge, ...]) -> tuple[Edge, ...]:
        return tuple(replace(e, target=e.target and f"{lockfile.path}:{e.target}") for e in edges)

    return Lockfile(
        path=lockfile.path,
        packages={
            f"{lockfile.path}:{key}": replace(package, dependencies=renamed(package.dependencies))
            for key, package in lockfile.packages.items()
        },
        importers={folder: renamed(edges) for folder, edges in lockfile.importers.items()},
    )
