"""Gate a batch; if it fails, split it, keep what passes, and try the next recipe for the rest."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from codegenie.fix.broken import Broken, Repairer, signals_of, why_not_passed
from codegenie.fix.draft import Draft, Drafter, describe, subject_of
from codegenie.fix.result import Rejection
from codegenie.fix.unproven import is_proof, lacks_no_more, marked
from codegenie.gate.result import VerifyResult
from codegenie.git import Snapshot
from codegenie.plugins.hooks import Planner
from codegenie.plugins.upgrades import Obstacle, Subject, Upgrade
from codegenie.scan.result import ScanResult
from codegenie.text import Progress, ignore
from codegenie.trust import Finding

_INIT = "`codegenie init` finds out what the project needs."
_BEST_EFFORT = "`--best-effort` goes on without what can't be checked, on an unproven branch."


class Stopped(Exception):
    """The gate can't judge upgrades here, so trying more would show nothing."""

    def __init__(self, obstacle: Obstacle, gate: VerifyResult) -> None:
        super().__init__(obstacle.message)
        self.obstacle = obstacle
        self.gate = gate


@dataclass(kw_only=True)
class Loop:
    """Moves `current` on from `base`, only ever to a commit that the gate has accepted."""

    base: Snapshot
    current: Snapshot
    drafters: Mapping[str, Drafter]
    """By ecosystem. Two projects may have packages of one name, so they share no batch."""
    scan: Callable[[Snapshot], ScanResult]
    """Of the lockfiles that it upgrades, with no filter."""
    scan_tree: Callable[[Snapshot], ScanResult]
    """Of all lockfiles, likewise."""
    run_gate: Callable[[Snapshot], VerifyResult]
    publish: Callable[[Snapshot], Snapshot]
    """Points the branch at a snapshot, and returns the one that it then points to."""
    progress: Progress = ignore
    best_effort: bool = False
    """Also accept a commit that lacks only the checks that can't run at the base."""
    gate: VerifyResult | None = None
    """Of `current`, once that has been accepted."""
    kept: list[Upgrade] = field(default_factory=list)
    _verdicts: dict[str, VerifyResult] = field(default_factory=dict, init=False)

    def run(self, repairer: Repairer | None = None) -> None:
        """Try every recipe, then a repair of each subject's first gated upgrade. Raises Stopped."""
        if self.gate is None and any(d.plan(self.base).upgrades for d in self.drafters.values()):
            self._check_base(upgrades_may_mend=True)
        for drafter in self.drafters.values():
            while draft := drafter.draft(self.current):
                self._settle(drafter, draft)
        # A model's edits are kept only on a full pass, which an unfit base rules out.
        if repairer and not self._goes_without_checks:
            for drafter in self.drafters.values():
                gated = [rejection for rejection in drafter.rejections.values() if rejection.gate]
                for first in {tried.upgrade.subject: tried for tried in reversed(gated)}.values():
                    self._repair(drafter, first, repairer)

    def judge(self, snapshot: Snapshot) -> VerifyResult:
        if known := self._known(snapshot):
            return known
        result = self.run_gate(snapshot)
        # A blip, such as a dropped connection, may be over.
        if self._is_outside(result) and (snapshot is self.base or not self.accepts(result)):
            result = self.run_gate(snapshot)
        self._verdicts[snapshot.commit if result.passed else snapshot.tree_id] = result
        return result

    def accepts(self, gate: VerifyResult) -> bool:
        if gate.passed:
            return True
        return self._goes_without_checks and lacks_no_more(gate, self._base_gate())

    @property
    def _goes_without_checks(self) -> bool:
        if not self.best_effort or (self.gate and self.gate.passed):
            return False
        own = self._base_gate()
        outage = self._is_outside(own) and not _stops_at_proof(own)
        return own.verdict == "inconclusive" and not outage

    def _base_gate(self) -> VerifyResult:
        if not self._known(self.base):
            self.progress("Checking that the base can pass the gate")
        return self.judge(self.base)

    def _check_base(self, *, upgrades_may_mend: bool) -> None:
        own = self._base_gate()
        if self.accepts(own):
            return
        # Other versions can mend what comes before the code runs, such as a withdrawn release.
        if upgrades_may_mend and not _stops_at_proof(own):
            return
        remedies = f"{_INIT} {_BEST_EFFORT}" if own.verdict == "inconclusive" else _INIT
        message = f"The base itself can't pass the gate: {why_not_passed(own, 600)} {remedies}"
        reason = "inconclusive" if self._is_outside(own) else "base_fails"
        raise Stopped(Obstacle(reason, message), own)

    def _known(self, snapshot: Snapshot) -> VerifyResult | None:
        """A pass holds for one commit, and a failure for any with the same files."""
        return self._verdicts.get(snapshot.commit) or self._verdicts.get(snapshot.tree_id)

    def _settle(self, drafter: Drafter, draft: Draft) -> None:
        gate = self._gate(draft)
        if gate.passed:
            self._keep(draft.snapshot, draft.upgrades)
        elif self.accepts(gate):
            unproven = marked(drafter.repository, self.current, draft.snapshot, gate)
            self._keep(unproven, draft.upgrades)
        elif drafter.planner.learn(signals_of(gate)):
            if other := drafter.draft(self.current, [u.subject for u in draft.upgrades]):
                self._settle(drafter, other)
        elif len(draft.upgrades) == 1:
            upgrade = draft.upgrades[0]
            obstacle = Obstacle("gate_failed", f"the gate rejected it at {why_not_passed(gate)}")
            drafter.rejections[upgrade] = Rejection(upgrade, obstacle, gate)
        else:
            # If the first part is kept, the second adds up to what has just failed, at no cost.
            for subjects in _split(drafter.planner, draft, gate):
                if part := drafter.draft(self.current, subjects):
                    self._settle(drafter, part)

    def _gate(self, draft: Draft) -> VerifyResult:
        if not self._known(draft.snapshot):
            self.progress(f"Gating {describe(draft.upgrades)}")
        gate = self.judge(draft.snapshot)
        if self.accepts(gate):
            return gate
        if self._is_outside(gate):
            message = f"The gate could not judge the upgrades: {why_not_passed(gate)}"
            raise Stopped(Obstacle("inconclusive", message), gate)
        if self.gate is None:
            self._check_base(upgrades_may_mend=False)
        return gate

    def _keep(self, snapshot: Snapshot, upgrades: Collection[Upgrade]) -> None:
        published = self.publish(snapshot)
        if not self.accepts(gate := self.judge(published)):
            message = f"The gate gave two verdicts on the same files: {why_not_passed(gate)}"
            raise Stopped(Obstacle("inconclusive", message), gate)
        self.current, self.gate = published, replace(gate, head=published.commit)
        self.kept += upgrades

    def _repair(self, drafter: Drafter, rejection: Rejection, repairer: Repairer) -> None:
        upgrade = rejection.upgrade
        # The other attempts stay rejected, but no longer count towards the cap on gate runs.
        others = {key: replace(other, gate=None) for key, other in drafter.rejections.items()}
        del others[upgrade]
        draft = replace(drafter, rejections=others).draft(self.current, [upgrade.subject])
        if draft is None:
            return
        repaired: Snapshot | None = draft.snapshot
        if not (gate := self._gate(draft)).passed:
            before = filter(drafter.only.keeps, drafter.findings(self.current))
            repaired = repairer(
                Broken(
                    base=self.base,
                    before=self.current,
                    upgraded=draft.snapshot,
                    upgrade=draft.upgrades[0],
                    findings=tuple(
                        finding
                        for finding in before
                        if subject_of(finding) == upgrade.subject
                        if finding.advisory in upgrade.advisories
                    ),
                    gate=gate,
                    edit=drafter.repository.edit,
                    judge=self.judge,
                )
            )
        if repaired and self.judge(repaired).passed:
            self._keep(repaired, draft.upgrades)

    def _is_outside(self, gate: VerifyResult) -> bool:
        reasons = {result.signal.details.get("degraded_reason") for result in gate.signals}
        outside = (reasons.intersection(d.planner.outside_reasons) for d in self.drafters.values())
        return gate.verdict == "inconclusive" and any(outside)


def _stops_at_proof(gate: VerifyResult) -> bool:
    """Whether all is well up to the checks that run the project's code."""
    return all(is_proof(result.kind) for result in gate.signals if result.signal.passed is False)


def _split(planner: Planner, draft: Draft, gate: VerifyResult) -> tuple[set[Subject], set[Subject]]:
    """The likely innocent, then the rest."""
    upgrades = sorted(draft.upgrades, key=lambda upgrade: planner.recipes.index(upgrade.recipe))
    clues = [
        finding
        for result in gate.signals
        if result.signal.passed is False
        for finding in result.signal.findings or [Finding("", result.signal.remedy)]
    ]
    guesses = (
        planner.suspects(draft.snapshot, upgrades, clues),
        [upgrade for upgrade in upgrades if upgrade.recipe == planner.recipes[-1]],
        upgrades[len(upgrades) // 2 :],
    )
    guess = next(guess for guess in guesses if 0 < len(guess) < len(upgrades))
    suspects = {upgrade.subject for upgrade in guess}
    return {upgrade.subject for upgrade in upgrades} - suspects, suspects
