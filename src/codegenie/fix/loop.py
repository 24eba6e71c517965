"""Gate a batch; if it fails, split it, keep what passes, and try the next recipe for the rest."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from codegenie.advisories.finding import ScanFinding
from codegenie.fix.draft import Draft, Drafter, describe, subject_of
from codegenie.fix.result import Rejection
from codegenie.gate.result import VerifyResult
from codegenie.git import Snapshot
from codegenie.plugins.upgrades import Obstacle, Subject, Upgrade
from codegenie.text import one_line
from codegenie.trust import Finding


@dataclass(frozen=True, kw_only=True)
class Broken:
    """An upgrade that the gate rejected, when no recipe is left for it."""

    base: Snapshot
    before: Snapshot
    """The base with all that has passed so far."""
    upgraded: Snapshot
    """`before` with the upgrade."""
    upgrade: Upgrade
    findings: tuple[ScanFinding, ...]
    """Those that it removes."""
    gate: VerifyResult
    edit: Callable[[Snapshot, dict[str, bytes | None], str], Snapshot]
    """`Repository.edit`."""
    judge: Callable[[Snapshot], VerifyResult]
    """The whole gate, against the base. It runs once for a commit."""


Repairer = Callable[[Broken], Snapshot | None]
"""Returns a commit made by `edit` on `upgraded`. It is kept only if it passes the gate."""


class Stopped(Exception):
    """The gate can't judge upgrades here, so trying more would show nothing."""

    def __init__(self, obstacle: Obstacle, gate: VerifyResult) -> None:
        super().__init__(obstacle.message)
        self.obstacle = obstacle
        self.gate = gate


@dataclass(kw_only=True)
class Loop:
    base: Snapshot
    current: Snapshot
    drafter: Drafter
    run_gate: Callable[[Snapshot], VerifyResult]
    publish: Callable[[Snapshot], Snapshot]
    """Points the branch at a snapshot, and returns the one that it then points to."""
    gate: VerifyResult | None = None
    """Of `current`, once that has passed."""
    kept: list[Upgrade] = field(default_factory=list)
    _verdicts: dict[str, VerifyResult] = field(default_factory=dict, init=False)

    def run(self, repairer: Repairer | None = None) -> None:
        while draft := self.drafter.draft(self.current):
            self._settle(draft)
        if repairer:
            gated = [one for one in self.drafter.rejections.values() if one.gate]
            for first in {one.upgrade.subject: one for one in reversed(gated)}.values():
                self._repair(first, repairer)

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

    def _settle(self, draft: Draft) -> None:
        gate = self._gate(draft)
        if gate.passed:
            self._keep(draft.snapshot, draft.upgrades)
        elif len(draft.upgrades) == 1:
            upgrade = draft.upgrades[0]
            obstacle = Obstacle("gate_failed", f"the gate rejected it at {why_not_passed(gate)}")
            self.drafter.rejections[upgrade] = Rejection(upgrade, obstacle, gate)
        else:
            # If the first part is kept, the second adds up to what has just failed, at no cost.
            for subjects in self._split(draft, gate):
                if part := self.drafter.draft(self.current, subjects):
                    self._settle(part)

    def _gate(self, draft: Draft) -> VerifyResult:
        if not self._known(draft.snapshot):
            self.drafter.progress(f"Gating {describe(draft.upgrades)}")
        gate = self.judge(draft.snapshot)
        if self._is_outside(gate):
            message = f"The gate could not judge the upgrades: {why_not_passed(gate)}"
            raise Stopped(Obstacle("inconclusive", message), gate)
        # A draft that passes shows that the base is fit, so its own run waits for a doubt.
        if self.gate is None and not gate.passed:
            if not self._known(self.base):
                self.drafter.progress("Checking that the base can pass the gate")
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

    def _split(self, draft: Draft, gate: VerifyResult) -> tuple[set[Subject], set[Subject]]:
        """The likely innocent, then the rest."""
        recipes = self.drafter.planner.recipes
        upgrades = sorted(draft.upgrades, key=lambda upgrade: recipes.index(upgrade.recipe))
        clues = [
            finding
            for result in gate.signals
            if result.signal.passed is False
            for finding in result.signal.findings or [Finding("", result.signal.remedy)]
        ]
        guesses = (
            self.drafter.planner.suspects(draft.snapshot, upgrades, clues),
            [upgrade for upgrade in upgrades if upgrade.recipe == recipes[-1]],
            upgrades[len(upgrades) // 2 :],
        )
        suspects = {one.subject for one in next(g for g in guesses if 0 < len(g) < len(upgrades))}
        return {upgrade.subject for upgrade in upgrades} - suspects, suspects

    def _repair(self, rejection: Rejection, repairer: Repairer) -> None:
        upgrade = rejection.upgrade
        others = {key: one for key, one in self.drafter.rejections.items() if key != upgrade}
        untried = {key: replace(one, gate=None) for key, one in others.items()}
        draft = replace(self.drafter, rejections=untried).draft(self.current, [upgrade.subject])
        if draft is None:
            return
        repaired: Snapshot | None = draft.snapshot
        if not (gate := self._gate(draft)).passed:
            before = self.drafter.findings(self.current)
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
                    edit=self.drafter.repository.edit,
                    judge=self.judge,
                )
            )
        if repaired and self.judge(repaired).passed:
            self._keep(repaired, draft.upgrades)

    def _is_outside(self, gate: VerifyResult) -> bool:
        reasons = {result.signal.details.get("degraded_reason") for result in gate.signals}
        outside = reasons.intersection(self.drafter.planner.outside_reasons)
        return gate.verdict == "inconclusive" and bool(outside)


def why_not_passed(gate: VerifyResult) -> str:
    status = "failed" if gate.verdict == "fail" else "degraded"
    for result in gate.signals:
        if result.signal.status == status:
            remedy = result.signal.remedy.partition("\n")[0] if status == "degraded" else ""
            return one_line(f"{result.kind}: {result.signal.summary}. {remedy}", 1000)
    return "there is no type check, build or test to show that the code works. Add one."
