"""The seam by which a plugin proposes upgrades. Every command loads it, so it imports little."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from codegenie.gate.context import GateContext
from codegenie.git import Repository

if TYPE_CHECKING:
    from codegenie.advisories.store import AdvisoryStore
    from codegenie.remediate.planner import Planner


class Upgrader(ABC):
    """A plugin lists an instance in `provides`."""

    @abstractmethod
    def planner(
        self, repository: Repository, context: GateContext, store: "AdvisoryStore"
    ) -> "Planner":
        """`context` has the base on both sides, and lasts for the whole run."""
