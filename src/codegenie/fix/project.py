"""One project's part in a run of `fix`: its own settings, planner and gate."""

from dataclasses import dataclass

from codegenie.errors import CodegenieError
from codegenie.fix.broken import Repairer
from codegenie.fix.loop import Loop, Stopped
from codegenie.gate.result import VerifyResult
from codegenie.git import Repository
from codegenie.plugins.context import RunContext
from codegenie.plugins.upgrades import Obstacle


@dataclass
class ProjectFix:
    folder: str
    """From where `fix` runs. It is empty, or ends in a slash."""
    repository: Repository
    context: RunContext
    loop: Loop
    stopped: Obstacle | None = None
    last_gate: VerifyResult | None = None
    """The run that stopped the work, if one did."""
    error: CodegenieError | None = None

    @property
    def name(self) -> str:
        return self.folder.rstrip("/") or "."

    def move_to(self, commit: str) -> None:
        """Go on from a commit that differs from its own only in other projects."""
        if commit != self.loop.current.commit:
            self.loop.current = self.loop.base.at(commit)

    def run(self, repairer: Repairer | None) -> None:
        try:
            self.loop.run(repairer)
        except Stopped as stop:
            self.stopped, self.last_gate = stop.obstacle, stop.gate

    def plan(self) -> None:
        loop = self.loop
        for drafter in loop.drafters.values():
            while draft := drafter.draft(loop.current):
                loop.current = draft.snapshot
                loop.kept += draft.upgrades
