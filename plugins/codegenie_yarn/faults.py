"""Ways in which a committed copy of what an install writes can be wrong."""

from typing import NamedTuple

from codegenie import Snapshot
from codegenie_yarn import settings

_DECIDING = (".gitignore", settings.CLASSIC, settings.BERRY)


class Fault(NamedTuple):
    """Two are equal only if neither the file nor what belongs there has changed."""

    problem: str
    path: str
    found: str | None = None
    wanted: str | None = None


def commits(snapshot: Snapshot, base: Snapshot, start: str | tuple[str, ...], end: str) -> bool:
    """Whether the project commits such files. To stop that, a patch must change its settings."""
    alike = all(snapshot.blob(name) == base.blob(name) for name in _DECIDING)
    sides = (snapshot, base) if alike else (snapshot,)
    return any(p.startswith(start) and p.endswith(end) for side in sides for p in side.paths)
