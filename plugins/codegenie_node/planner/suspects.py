"""Packages that `supply_chain` has failed a release of. Their other releases are asked first.

The planner waits for the gate to name them, since only the gate knows which rules are waived.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from codegenie import TrustSignal
from codegenie.ext import Obstacle, one_line
from codegenie_node.managers.registry import Registry, Release
from codegenie_node.planner.graph import Graph
from codegenie_node.supply_chain.arrival import Arrival, remarks_on


class _AtBase(NamedTuple):
    versions: frozenset[str]
    direct: bool


@dataclass
class Suspects:
    _packages: dict[str, _AtBase] = field(default_factory=dict)
    _rules: set[str] = field(default_factory=set)

    def learn(self, signal: TrustSignal, base: Graph) -> bool:
        """Whether the failed signal says anything new."""
        names = set(signal.details.get("suspects", ())) - self._packages.keys()
        rules = {finding.rule for finding in signal.findings if not finding.waived} - self._rules
        for name in names:
            direct = any(name in manifest.dependencies for manifest in base.manifests.values())
            self._packages[name] = _AtBase(frozenset(base.versions(name)), direct)
        self._rules |= rules
        return bool(names or rules)

    def objection(self, release: Release, registry: Registry, now: float) -> Obstacle | None:
        at_base = self._packages.get(release.name)
        if at_base is None or release.version in at_base.versions:
            return None
        published = registry.releases(release.name)
        arrival = Arrival(
            release=release,
            earlier=published[: published.index(release)],
            locked=at_base.versions,
            direct=at_base.direct,
            now=now,
        )
        for rule, remark in remarks_on(arrival, sorted(self._rules)):
            if remark.weight == "fault":
                name = one_line(str(release))
                step = f"Review {name}, and waive {rule}."
                return Obstacle(
                    "supply_chain", f"{name} {remark.text} ({rule})", release.name, step
                )
        return None
