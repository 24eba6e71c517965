"""Gate a batch; if it fails, split it, keep what passes, and try the next recipe for the rest."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from codegenie.fix.broken import Broken, Repairer, why_not_passed
from codegenie.fix.draft import Draft, Drafter, describe, subject_of
from codegenie.fix.result import Rejection
from codegenie.gate.result import VerifyResult
from codegenie.git import Snapshot
from codegenie.plugins.hooks import Planner
from codegenie.plugins.upgrades import Obstacle, Subject, Upgrade
from codegenie.scan.result import ScanResult
from codegenie.text import Progress, ignore
from codegenie.trust import Finding


class Stopped(Exception):
    """The gate can't judge upgrades here, so trying more would show nothing."""

    def __init__(self, obstacle: Obstacle, gate: VerifyResult) -> None:
        super().__init__(obstacle.message)
        self.obstacle = obstacle
        self.gate = gate


@dataclass(kw_only=True)
class Loop:
    """Moves `current` on from `base`, only ever to a commit that has passed the gate."""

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
    gate: VerifyResult | None = None
    """Of `current`, once that has passed."""
    kept: list[Upgrade] = field(default_factory=list)
    _verdicts: dict[str, VerifyResult] = field(default_factory=dict, init=False)

    def run(self, repairer: Repairer | None = None) -> None:
        """Try every recipe, then a repair of each subject's first gated upgrade. Raises Stopped."""
        for drafter in self.drafters.values():
            while draft := drafter.draft(self.current):
                self._settle(drafter, draft)
        if repairer:
            for drafter in self.drafters.values():
                gated = [rejection for rejection in drafter.rejections.values() if rejection.gate]
                for first in {tried.upgrade.subject: tried for tried in reversed(gated)}.values():
                    self._repair(drafter, first, repairer)

    def judge(self, snapshot: Snapshot) -> VerifyResult:
        if known := self._known(snapshot):
            return known
        result = self.run_gate(snapshot)
        if self._is_outside(result):  # a blip, such as a dropped connection, may be over
            result = self.run_gate(snapshot)
        self._verdicts[snapshot.commit if result.passed else snapshot.tree_id] = result
        return result

    def _known(self, snapshot: Snapshot) -> VerifyResult | None:
        """A pass holds for one commit, and a failure for any with the same files."""
        return self._verdicts.get(snapshot.commit) or self._verdicts.get(snapshot.tree_id)

    def _settle(self, drafter: Drafter, draft: Draft) -> None:
        gate = self._gate(draft)
        if gate.passed:
            self._keep(draft.snapshot, draft.upgrades)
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
        if self._is_outside(gate):
            message = f"The gate could not judge the upgrades: {why_not_passed(gate)}"
            raise Stopped(Obstacle("inconclusive", message), gate)
        # A draft that passes shows that the base is fit, so its own run waits for a doubt.
        if self.gate is None and not gate.passed:
            if not self._known(self.base):
                self.progress("Checking that the base can pass the gate")
            if not (own := self.judge(self.base)).passed:
                message = f"The base itself can't pass the gate: {why_not_passed(own)}"
                raise Stopped(Obstacle("base_fails", message), own)
        return gate

    def _keep(self, snapshot: Snapshot, upgrades: Collection[Upgrade]) -> None:
        published = self.publish(snapshot)
        if not (gate := self.judge(published)).passed:
            message = f"The gate gave two verdicts on the same files: {why_not_passed(gate)}"
            raise Stopped(Obstacle("inconclusive", message), gate)
        self.current, self.gate = published, gate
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
