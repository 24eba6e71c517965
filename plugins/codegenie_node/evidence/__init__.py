"""What a model needs to repair a Node project, and which files it may touch."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from codegenie.gate.context import GateContext
from codegenie.git import Snapshot
from codegenie.remediate.repair.evidence import Evidence, EvidenceSource

if TYPE_CHECKING:
    from codegenie.remediate.planner import Move


class NodeEvidence(EvidenceSource):
    beyond_source = ("lockfile_policy", "cve_delta", "integrity")

    def gather(self, context: GateContext, moves: Sequence["Move"]) -> list[Evidence]:
        from codegenie_node.evidence.gather import gather

        return gather(context, moves)

    def protection(self, snapshot: Snapshot) -> Callable[[str], str | None]:
        from codegenie_node.evidence.protection import Protection

        return Protection(snapshot)
