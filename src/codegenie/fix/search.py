"""Finding the upgrades that pass together, in few whole runs of the gate.

All go through the gate at once. If that fails, those that are at fault beyond doubt give way to
their next candidates. With no such clue, narrow runs sort them: first the likely innocent, then
each suspect, then the next candidates of all that were rejected. What is cleared goes through the
whole gate again.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from codegenie.fix.blame import Mark, marks_of, parts_of, repeaters
from codegenie.fix.broken import signals_of, why_not_passed
from codegenie.fix.chores import Chores, chores_on
from codegenie.fix.draft import LOW_CONFIDENCE, Draft, Drafter, describe
from codegenie.fix.gates import cannot_judge
from codegenie.fix.loop import Loop
from codegenie.fix.result import Rejection
from codegenie.fix.risk import is_major
from codegenie.fix.tracing import Tracer, hunches
from codegenie.gate.narrow import faults_of, is_narrow
from codegenie.gate.result import VerifyResult
from codegenie.git import Snapshot
from codegenie.plugins.upgrades import Obstacle, Subject, Upgrade

_MOST_UNSTEADY = 3
"""With this many subjects in a row that get no verdict, the cause is not the upgrades."""


@dataclass
class Search:
    loop: Loop
    drafter: Drafter
    waits: Callable[[Upgrade], bool] = lambda _: False
    """Whether an upgrade is left to a later search."""
    _cleared: Draft | None = None
    """On top of what is proven. Only narrow runs have seen it."""
    _pending: list[set[Subject]] = field(default_factory=list)
    """The parts of failed batches, the next one last."""
    _failure: VerifyResult | None = None
    """The whole run that narrow runs repeat a part of."""
    _prove_next: bool = False
    _narrow_is_blind: bool = False
    _has_news: bool = False
    """Whether an upgrade was rejected since `_failure`."""
    _inferred: list[Upgrade] = field(default_factory=list)
    """Rejected because a batch failed with them, and a narrow run without them did not."""
    _marks: dict[Subject, set[Mark]] = field(default_factory=dict)
    _unsteady: set[Subject] = field(default_factory=set)
    _tracer: Tracer = field(default_factory=Tracer)
    _hunches: list[Upgrade] = field(default_factory=list)
    """Rejected for now, for what was seen behind another's fault."""
    _prepared: tuple[Draft | None, dict[Upgrade, Rejection]] | None = None

    def prepare(self) -> Draft | None:
        """Make the first draft. Nothing comes of it until `run`, so it may be dropped."""
        own = replace(self.drafter, rejections=dict(self.drafter.rejections))
        self._prepared = own.draft(self.loop.branch.plain, waits=self.waits), own.rejections
        return self._prepared[0]

    def run(self) -> None:
        """Raises Stopped and OutOfTime."""
        try:
            self._search()
            # A hunch only lets other candidates go first. Where none has helped, the gate decides.
            while self._take_back_hunches():
                self._failure = None
                self._search()
        finally:
            self._take_back_hunches()
        self.drafter.traced_in.clear()

    def _take_back_hunches(self) -> bool:
        upgrades, self._hunches = self._hunches, []
        for upgrade in upgrades:
            self.drafter.take_back(upgrade)
            # One that went first, and was left out as unproven, would end the subject's turn.
            for tried in self.drafter.tried(upgrade.subject):
                if tried.obstacle.reason == LOW_CONFIDENCE:
                    self.drafter.take_back(tried.upgrade)
        return bool(upgrades)

    def _search(self) -> None:
        gates = self.loop.gates
        while True:
            if self._cleared and (gates.time_is_short or len(self._unsteady) >= _MOST_UNSTEADY):
                self._prove(self._cleared)
            subjects = self._pending.pop() if self._pending else None
            with gates.clock.enforced():
                draft = self._draft(subjects)
            whole, self._prove_next = self._prove_next or gates.time_is_short, False
            if draft and self._failure and (self._cleared or not whole):
                self._probe(draft, self._failure)
            elif draft:
                self._prove(draft)
            elif subjects is None and self._cleared:
                self._prove(self._cleared)
            elif subjects is None:
                return

    def _draft(self, subjects: set[Subject] | None) -> Draft | None:
        if self._prepared:
            (draft, self.drafter.rejections), self._prepared = self._prepared, None
            return draft
        start = self._cleared.snapshot if self._cleared else self.loop.branch.plain
        return self.drafter.draft(start, subjects, waits=self.waits)

    def _prove(self, draft: Draft) -> None:
        loop, was_cleared, self._cleared = self.loop, self._cleared is not None, None
        apart = self._narrow_is_blind  # then the chores get runs of their own
        chores = Chores(draft.snapshot) if apart else chores_on(loop, draft.snapshot)
        tip = chores.tip
        gate, hidden = self._judge(draft, tip)
        if loop.gates.accepts(gate):
            self._unsteady.clear()
            if weak := loop.too_weak(draft.upgrades, gate):
                self._pending, self._failure = [], None
                for rejection in weak:
                    self._reject(rejection)
                return
            if loop.is_confident(gate):
                loop.keep(draft, gate, chores.commits)
                loop.bundles, loop.chores_are_done = chores.bundles, not apart
                self._inferred.clear()
                return
        self._stop_if_hopeless(gate)
        if self.drafter.planner.learn(signals_of(gate)):
            return
        if was_cleared and self._failure:
            self._doubt_narrow_runs(self._failure, gate)
        self._failure = gate if faults_of(gate) and not self._narrow_is_blind else None
        self._has_news, self._inferred = False, []
        self._sort_out(draft, gate, with_chores=tip is not draft.snapshot)
        for upgrade, own in hunches(self.drafter, draft, hidden).items() if hidden else ():
            self.drafter.traced_in.add(own.head)
            self._hunches.append(upgrade)
            self._reject(self._rejection(upgrade, own))
        loop.checkpoint()

    def _judge(self, draft: Draft, tip: Snapshot) -> tuple[VerifyResult, VerifyResult | None]:
        """A whole run, and what its failure has hidden."""
        loop = self.loop
        step = f"Gating {describe(draft.upgrades)} {loop.status()}"
        # With fewer, a second break is too unlikely to be worth the look.
        if sum(map(is_major, draft.upgrades)) > 1:
            loop.scouting.ask(self.drafter.planner.scouts, tip)
        with loop.while_gating.doing(lambda: loop.rehearse(draft)):
            gate = loop.gates.whole(tip, step)
        if not loop.gates.accepts(gate):  # the steps may hold releases that it has just ruled out
            loop.parting.forget()
        return gate, loop.scouting.behind(gate)

    def _sort_out(self, draft: Draft, gate: VerifyResult, *, with_chores: bool) -> None:
        """After a whole run that was not accepted."""
        subjects = {upgrade.subject for upgrade in draft.upgrades}
        if with_chores and not self._failure:
            self._narrow_is_blind = True
            self._pending.append(subjects)
        elif len(subjects) == 1 and (with_chores or (self._failure and self._is_unsteady(gate))):
            self._pending.append(subjects)
        elif not self._trace(draft, gate):
            is_first = not self._pending
            self._blame(draft, gate)
            self._prove_next = is_first and self._is_last_hope(draft)

    def _is_last_hope(self, draft: Draft) -> bool:
        """Whether one suspect is set aside, with nothing else to try, so the rest is the branch."""
        if len(self._pending) != 2 or len(suspect := self._pending[0]) != 1:
            return False
        return not self.drafter.plan(self.loop.branch.plain, suspect, draft.upgrades).upgrades

    def _doubt_narrow_runs(self, earlier: VerifyResult, gate: VerifyResult) -> None:
        """Some faults show only in the whole gate, such as a test that depends on another."""
        if self._has_news and not marks_of(earlier) & marks_of(gate):
            return
        self._narrow_is_blind = True
        self._marks.clear()
        for upgrade in self._inferred:
            self.drafter.take_back(upgrade)

    def _probe(self, draft: Draft, failure: VerifyResult) -> None:
        loop = self.loop
        what = f"{', '.join(faults_of(failure))} with {describe(draft.upgrades)}"
        gate = loop.gates.narrow(draft.snapshot, failure, f"Rechecking {what} {loop.status()}")
        if loop.gates.clears(gate):
            self._unsteady.clear()
            earlier = self._cleared.upgrades if self._cleared else ()
            self._cleared = Draft(draft.snapshot, earlier + draft.upgrades)
            return
        self._stop_if_hopeless(gate)
        if not self.drafter.planner.learn(signals_of(gate)) and not self._trace(draft, gate):
            self._blame(draft, gate)

    def _trace(self, draft: Draft, gate: VerifyResult) -> bool:
        """Whether some were at fault beyond doubt. The rest may then well be the branch."""
        culprits = self._tracer.culprits(self.drafter, draft, gate)
        for upgrade, own in culprits.items():
            self._reject(self._rejection(upgrade, own))
        self._prove_next = bool(culprits) and not self._pending
        return bool(culprits)

    def _blame(self, draft: Draft, gate: VerifyResult) -> None:
        first = draft.upgrades[0]
        if all(upgrade.subject == first.subject for upgrade in draft.upgrades):
            self._marks.setdefault(first.subject, set()).update(marks_of(gate))
            guilty = [first]
        elif not (guilty := repeaters(draft.upgrades, gate, self._marks)):
            self._pending += reversed(parts_of(self.drafter.planner, draft, gate))
        for upgrade in guilty:
            if self._is_unsteady(gate):
                self._unsteady.add(upgrade.subject)
                if len(self._unsteady) >= _MOST_UNSTEADY and not self._cleared:
                    raise cannot_judge(gate)
            if self._cleared and not is_narrow(gate):
                self._inferred.append(upgrade)
            self._reject(self._rejection(upgrade, gate))

    def _rejection(self, upgrade: Upgrade, gate: VerifyResult) -> Rejection:
        if gate.passed:
            return self.loop.left_out(upgrade, gate.confidence, gate.confidence_reason)
        if self._is_unsteady(gate):
            why = Obstacle("inconclusive", f"the gate gave no verdict at {why_not_passed(gate)}")
        else:
            why = Obstacle("gate_failed", f"the gate rejected it at {why_not_passed(gate)}")
        return Rejection(upgrade, why, gate)

    def _reject(self, rejection: Rejection) -> None:
        self.drafter.rejections[rejection.upgrade] = rejection
        self._has_news = True
        self.loop.checkpoint()

    def _stop_if_hopeless(self, gate: VerifyResult) -> None:
        if self.loop.gates.is_outage(gate):
            raise cannot_judge(gate)
        if self.loop.gate is None:
            self.loop.gates.check_base(upgrades_may_mend=False)

    def _is_unsteady(self, gate: VerifyResult) -> bool:
        return self.loop.gates.is_unsteady(gate)
