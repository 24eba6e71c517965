"""The seam by which a plugin informs a repair. Every command loads it, so it imports little."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from codegenie.gate.context import GateContext
from codegenie.git import Snapshot

if TYPE_CHECKING:
    from codegenie.remediate.planner import Move


@dataclass(frozen=True)
class UseSite:
    path: str
    line: int
    symbol: str


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known of one package's move. Its texts start with what matters most."""

    package: str
    uses: Sequence[UseSite] = ()
    declarations: str = ""
    """How the package's interface differs."""
    changelog: str = ""
    readme: str = ""


class EvidenceSource(ABC):
    """A plugin lists an instance in `provides`."""

    beyond_source: Collection[str] = ()
    """Kinds of signal that, once an upgrade has failed them, no edit to the source can satisfy."""

    @abstractmethod
    def gather(self, context: GateContext, moves: Sequence["Move"]) -> list[Evidence]:
        """The head is the base with the upgrade. Raises CodegenieError if it can't be installed."""

    @abstractmethod
    def protection(self, snapshot: Snapshot) -> Callable[[str], str | None]:
        """Says what a path is, such as "a test", unless it is the project's own source."""
