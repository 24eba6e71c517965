"""Naming a package, and the line of a manifest, in a finding."""

from codegenie import Snapshot
from codegenie.ext import one_line
from codegenie_node.impact.environment.installed import Package
from codegenie_node.impact.moved import Moves


def move_of(moves: Moves, package: Package) -> str | None:
    """None if the base locks the same release."""
    wanted = package.name, package.version
    if moved := next((m for m in moves.packages if (m.name, m.after) == wanted), None):
        return str(moved)
    is_new = all((p.name, p.version) != wanted for p in moves.base.packages.values())
    return one_line(f"{package.name} none → {package.version}") if is_new else None


def departure_of(moves: Moves, name: str) -> str:
    before = next((p.version for p in moves.base.packages.values() if p.name == name), "")
    return f"{name} {before} → none"


def line_with(snapshot: Snapshot, path: str, *keys: str) -> int | None:
    """The line of the first of these JSON keys that the file has."""
    lines = snapshot.text(path).split("\n")
    return next((n for k in keys for n, line in enumerate(lines, 1) if f'"{k}":' in line), None)
