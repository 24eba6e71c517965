"""One project's part in a run of `fix`: its own settings, planner and gate."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from codegenie.errors import CodegenieError
from codegenie.fix import stages
from codegenie.fix.branch import Branch
from codegenie.fix.broken import Repairer
from codegenie.fix.clock import OutOfTime
from codegenie.fix.gates import Stopped
from codegenie.fix.loop import Loop
from codegenie.fix.repair.result import Repair, credited
from codegenie.gate.result import VerifyResult
from codegenie.git import Repository
from codegenie.plugins.context import RunContext
from codegenie.plugins.upgrades import Obstacle

_TIME_LIMIT = Obstacle("time_limit", "The time limit was reached. Run `fix` again to go on.")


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
    base_run: ExitStack = field(default_factory=ExitStack)
    """What the gate's run on the base has left for the later ones."""

    @property
    def name(self) -> str:
        return self.folder.rstrip("/") or "."

    def move_to(self, commit: str) -> None:
        """Go on from a commit that differs from its own only in other projects."""
        if commit != self.loop.current.commit:
            self.loop.branch = Branch.at(self.loop.base.at(commit), self.loop.branch.commits)

    def run(self, repairer: Repairer | None, apart: Collection[str]) -> None:
        try:
            with self.base_run:
                stages.run(self.loop, repairer, apart)
        except Stopped as stop:
            self.stopped, self.last_gate = stop.obstacle, stop.gate
        except OutOfTime:
            self.stopped = _TIME_LIMIT

    def credit(self, repairs: list[Repair]) -> None:
        """Name the model in the notes of each upgrade that it repaired."""
        commits = tuple(
            replace(commit, upgrades=tuple(credited(done, repairs) for done in commit.upgrades))
            for commit in self.loop.branch.fixed
        )
        self.loop.branch = replace(self.loop.branch, fixed=commits)

    def plan(self) -> None:
        loop = self.loop
        for drafter in loop.drafters.values():
            while draft := drafter.draft(loop.current):
                loop.branch = Branch.at(draft.snapshot)
                loop.planned = list(loop.lasting([*loop.planned, *draft.upgrades], draft.snapshot))
