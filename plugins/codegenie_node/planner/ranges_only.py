"""Upgrades for a project with no lockfile, where only a new range changes what is installed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from codegenie import ScanFinding
from codegenie.ext import Obstacle, Upgrade
from codegenie_node.planner.candidates import UpgradeCandidates
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.remedies import remedy_of
from codegenie_node.settings import Recipe


def recipes_without_lockfile(graph: Graph, recipes: Sequence[Recipe]) -> tuple[Recipe, ...]:
    """An override would hide from a library's own scan what its users still get."""
    return tuple(recipe for recipe in recipes if recipe != "override" or not _is_published(graph))


class RangeCandidates(UpgradeCandidates):
    _in_range = False

    def __iter__(self) -> Iterator[Upgrade]:
        for upgrade in super().__iter__():
            if upgrade.keeps_ranges:
                self._in_range = True
            else:
                notes = sorted(set(self._new_ranges(upgrade)))
                yield replace(upgrade, notes=(*notes, *upgrade.notes))

    def obstacle(self, finding: ScanFinding) -> Obstacle:
        obstacle = super().obstacle(finding)
        if obstacle.reason != "out_of_range":
            return obstacle
        if self._in_range:
            message = (
                "The ranges admit a safe version, but the package manager chooses this one, and "
                "there is no lockfile to tell it otherwise. Raise the range by hand, or commit a "
                "lockfile."
            )
            step = "Commit a lockfile."
            return replace(obstacle, reason="no_lockfile", message=message, step=step)
        if not _is_published(self.graph) or not finding.via:
            return obstacle
        message = (
            f"No range of yours leads to a safe version through {' > '.join(finding.via)}, and an "
            "override would not reach those who install this package. Replace that dependency, or "
            "ask its authors for a release."
        )
        return replace(obstacle, message=message)

    def _new_ranges(self, upgrade: Upgrade) -> Iterator[str]:
        for pin in remedy_of(upgrade).pins:
            for setting, spec in pin.new_ranges(self.graph):
                yield f"The range of {pin.use.edge.name} goes from {setting.spec} to {spec}."


def _is_published(graph: Graph) -> bool:
    return any(m.name and not m.data.get("private") for m in graph.manifests.values())
