"""Planning upgrades for any Node package manager. A manager's plugin adds a LockEditor."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from codegenie.gate.context import GateContext
from codegenie.git import Repository
from codegenie.remediate.upgrader import Upgrader

if TYPE_CHECKING:
    from codegenie.advisories.store import AdvisoryStore
    from codegenie.remediate.planner import Planner


@dataclass(frozen=True)
class NodeUpgrader(Upgrader):
    editor: str
    """`module:class` of the manager's LockEditor, imported only by `fix`."""

    def planner(
        self, repository: Repository, context: GateContext, store: "AdvisoryStore"
    ) -> "Planner":
        from codegenie_node.upgrade.planner import NodePlanner

        return NodePlanner(repository, context, store, resolve_name(self.editor)())
