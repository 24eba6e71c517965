"""What one project has proven. Its branch only ever moves to files that the gate accepted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from codegenie.advisories.advisory import ScanFinding
from codegenie.errors import CodegenieError
from codegenie.fix.branch import Branch, commit_for, marked, message_of
from codegenie.fix.broken import signals_of
from codegenie.fix.draft import LOW_CONFIDENCE, Draft, Drafter
from codegenie.fix.gates import Gates
from codegenie.fix.meanwhile import WhileGating
from codegenie.fix.parting import Parting
from codegenie.fix.result import FixCommit, Rejection
from codegenie.fix.risk import confidence_in, doubt_about
from codegenie.fix.scouting import Scouting
from codegenie.fix.slowdown import with_slowdowns
from codegenie.gate.result import VerifyResult
from codegenie.git import Repository, Snapshot
from codegenie.plugins.review import Bundle
from codegenie.plugins.upgrades import Obstacle, Upgrade
from codegenie.scan.result import ScanResult
from codegenie.text import Progress, ignore, plural
from codegenie.trust.confidence import is_below
from codegenie.trust.signal import Confidence


@dataclass(kw_only=True)
class Loop:
    repository: Repository
    gates: Gates
    branch: Branch
    drafters: Mapping[str, Drafter]
    """By ecosystem. Two projects may have packages of one name, so they share no batch."""
    scan: Callable[[Snapshot], ScanResult]
    """Of the lockfiles that it upgrades, with no filter."""
    scan_tree: Callable[[Snapshot], ScanResult]
    """Of all lockfiles, likewise."""
    publish: Callable[[Snapshot], None]
    """Points the user's branch at a snapshot."""
    checkpoint: Callable[[], None] = lambda: None
    """Stores what is known, for a run that has to go on from here."""
    rebuild: Callable[[Snapshot], tuple[Snapshot, tuple[Bundle, ...]]] = lambda head: (head, ())
    screen: Callable[[Snapshot, Sequence[str]], bool] = lambda *_: True
    """Whether these signals have nothing against a head. It counts as no run of the gate."""
    scouting: Scouting = field(default_factory=Scouting)
    while_gating: WhileGating = field(default_factory=WhileGating)
    progress: Progress = ignore
    min_confidence: Confidence = "low"
    folder: str = ""
    """The project's, for the commits' titles, if it is not where `fix` runs."""
    gate: VerifyResult | None = None
    """Of the branch's files, once they have been accepted."""
    planned: list[Upgrade] = field(default_factory=list)
    """In a dry run."""
    bundles: tuple[Bundle, ...] = ()
    notes: list[str] = field(default_factory=list)
    chores_are_done: bool = False
    is_finished: bool = False

    @property
    def base(self) -> Snapshot:
        return self.gates.base

    @property
    def current(self) -> Snapshot:
        return self.branch.tip

    @property
    def kept(self) -> list[Upgrade]:
        return self.planned or [u for commit in self.branch.commits for u in commit.upgrades]

    @property
    def has_upgrades(self) -> bool:
        return any(commit.upgrades or commit.kind == "earlier" for commit in self.branch.commits)

    @cached_property
    def parting(self) -> Parting:
        return Parting(self.drafters)

    def status(self) -> str:
        before, left = self._chosen(self.base), self._chosen(self.branch.plain)
        return f"({max(len(before) - len(left), 0)} of {plural(len(before), 'finding')} fixed)"

    def keep(self, draft: Draft, gate: VerifyResult, chores: Sequence[FixCommit] = ()) -> None:
        """`gate` has accepted `draft`, with `chores` on top."""
        upgrades = self.with_evidence(self._with_loose(draft).upgrades, gate)
        self.write(
            [commit_for(draft.snapshot, upgrades, self.folder), *chores], gate, draft.snapshot
        )

    def rehearse(self, draft: Draft) -> None:
        """Do the slow part of `settle`, in case the gate accepts `draft`. It changes no branch."""
        self.parting.steps(self.branch.settled, self._with_loose(draft))

    def settle(self) -> None:
        """Part the loose upgrades into their final commits."""
        branch = self.branch
        if self.gate and (upgrades := branch.loose_upgrades):
            steps = self.parting.steps(branch.settled, Draft(branch.plain, upgrades))
            if len(steps) > 1:
                commits = [commit_for(step.snapshot, step.upgrades, self.folder) for step in steps]
                self.write([*commits, *branch.loose[1:]], self.gate, branch.plain)
        self.branch = Branch.at(self.current, self.branch.commits)

    def write(self, commits: Sequence[FixCommit], gate: VerifyResult, plain: Snapshot) -> None:
        """In place of the loose commits. Each gets the files of the commit that it names."""
        tip, written = self.branch.settled, []
        advisories = {finding.advisory: finding for finding in self.scan(self.base).findings}
        for commit in commits:
            titled_commit = marked(commit, gate)
            message = message_of(titled_commit, advisories, gate, is_last=commit is commits[-1])
            tip = self.repository.recommit(tip, self.base.at(commit.commit), message)
            written.append(replace(titled_commit, commit=tip.commit))
        self.move(replace(self.branch, tip=tip, plain=plain, loose=tuple(written)), gate)

    def move(self, branch: Branch, gate: VerifyResult) -> None:
        """What is known is stored first, so that a kill leaves no branch without its record."""
        before = self.branch, self.gate
        gate = with_slowdowns(gate, self.gates.verdicts.get(self.base.tree_id))
        self.branch, self.gate = branch, replace(gate, head=branch.tip.commit)
        try:
            self.checkpoint()
            self.publish(branch.tip)
        except CodegenieError:
            self.branch, self.gate = before
            raise
        self.gates.has_proof = gate.passed

    def lasting(self, upgrades: Sequence[Upgrade], head: Snapshot) -> tuple[Upgrade, ...]:
        """Without those whose packages another upgrade has since taken out of the tree."""
        gone = self._names_in(self.base) - self._names_in(head)

        def has_left(upgrade: Upgrade) -> bool:
            names = {upgrade.package, *(move.package for move in upgrade.moves)}
            return all((upgrade.ecosystem, name) in gone for name in names)

        return tuple(upgrade for upgrade in upgrades if not has_left(upgrade))

    def with_evidence(self, upgrades: Sequence[Upgrade], gate: VerifyResult) -> tuple[Upgrade, ...]:
        signals = signals_of(gate)
        return tuple(
            replace(upgrade, evidence=drafter.planner.evidence(upgrade, signals))
            if (drafter := self.drafters.get(upgrade.ecosystem))
            else upgrade
            for upgrade in upgrades
        )

    def is_confident(self, gate: VerifyResult) -> bool:
        return not is_below(gate.confidence, self.min_confidence)

    def too_weak(self, upgrades: Sequence[Upgrade], gate: VerifyResult) -> list[Rejection]:
        """Those that passed in `gate` with less to show for it than `min_confidence` asks."""
        return [
            self.left_out(upgrade, confidence_in(upgrade), doubt_about(upgrade))
            for upgrade in self.with_evidence(upgrades, gate)
            if is_below(confidence_in(upgrade), self.min_confidence)
        ]

    def left_out(self, upgrade: Upgrade, confidence: Confidence, why: str) -> Rejection:
        message = (
            f"it passed with only {confidence} confidence: {why}. "
            f"Add a test that uses it, or pass --min-confidence {confidence}."
        )
        return Rejection(upgrade, Obstacle(LOW_CONFIDENCE, message))

    def _with_loose(self, draft: Draft) -> Draft:
        upgrades = self.lasting(self.branch.loose_upgrades + draft.upgrades, draft.snapshot)
        return Draft(draft.snapshot, upgrades)

    def _names_in(self, snapshot: Snapshot) -> set[tuple[str, str]]:
        graphs = self.scan(snapshot).graphs
        return {(g.ecosystem, one.name) for g in graphs for one in g.components.values()}

    def _chosen(self, snapshot: Snapshot) -> list[ScanFinding]:
        return [f for d in self.drafters.values() for f in d.findings(snapshot) if d.only.keeps(f)]
