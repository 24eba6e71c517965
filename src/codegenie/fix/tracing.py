"""Rejecting an upgrade with no run of its own, because a batch's fault is traced to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from codegenie.fix.blame import marks_of
from codegenie.fix.draft import Draft, Drafter
from codegenie.fix.result import Rejection
from codegenie.fix.risk import is_major
from codegenie.gate.narrow import clues_in
from codegenie.gate.result import VerifyResult
from codegenie.plugins.upgrades import Upgrade
from codegenie.trust import Finding, TrustSignal

_Place = tuple[str, str, str | None, int | None]


@dataclass
class Tracer:
    _traced: dict[_Place, tuple[Upgrade, Draft]] = field(default_factory=dict)
    """For each fault, its culprit and the batch that they were in."""
    _rejected_before: dict[Upgrade, Rejection] = field(default_factory=dict)
    _has_misled: bool = False

    def culprits(
        self, drafter: Drafter, draft: Draft, gate: VerifyResult
    ) -> dict[Upgrade, VerifyResult]:
        """Each with the result as far as it is about them.

        If a fault has outlived its culprit, all that was rejected since the first is taken back,
        and nothing is traced again.
        """
        if self._has_misled or gate.verdict != "fail":
            return {}
        found = drafter.planner.culprits(draft.snapshot, draft.upgrades, list(clues_in(gate)))
        culprits = {upgrade: _with_only(findings, gate) for upgrade, findings in found.items()}
        blamed = {place: upgrade for upgrade, own in culprits.items() for place in _places(own)}
        for place in _places(gate) & self._traced.keys():
            culprit, batch = self._traced[place]
            is_new = place in blamed and blamed[place] not in batch.upgrades
            if not is_new and not _has_heir(culprit, draft):
                self._has_misled, drafter.rejections = True, self._rejected_before
                return {}
        if not self._traced:
            self._rejected_before = dict(drafter.rejections)
        if culprits:
            drafter.traced_in.add(gate.head)
        self._traced |= {place: (culprit, draft) for place, culprit in blamed.items()}
        return culprits


def hunches(drafter: Drafter, draft: Draft, hidden: VerifyResult) -> dict[Upgrade, VerifyResult]:
    """The likely culprits of faults that were seen in a head that had failed already.

    One break may show in two signals, so findings about rejected upgrades are left out. So are
    those about minor ones, which are likelier their victims.
    """

    def culprits(findings: Sequence[Finding]) -> Mapping[Upgrade, Sequence[Finding]]:
        return drafter.planner.culprits(draft.snapshot, draft.upgrades, findings)

    def is_news(finding: Finding) -> bool:
        return all(is_major(u) and u not in drafter.rejections for u in culprits([finding]))

    found = culprits([*filter(is_news, clues_in(hidden))])
    return {upgrade: _with_only(findings, hidden) for upgrade, findings in found.items()}


def _has_heir(culprit: Upgrade, draft: Draft) -> bool:
    """Whether the draft moves one of the same packages, which may break in the same way."""
    moved = {move.package for move in culprit.moves}
    return any(move.package in moved for upgrade in draft.upgrades for move in upgrade.moves)


def _places(gate: VerifyResult) -> set[_Place]:
    return {mark[:4] for mark in marks_of(gate)}


def _with_only(findings: Sequence[Finding], gate: VerifyResult) -> VerifyResult:
    def reduced(signal: TrustSignal) -> TrustSignal:
        own = [finding for finding in signal.findings if finding in findings]
        if signal.status != "failed" or len(own) == len(signal.findings):
            return signal
        summary = f"{signal.summary}, with {len(own)} traced to this upgrade"
        return replace(signal, findings=own, summary=summary)

    return replace(gate, signals=tuple(replace(r, signal=reduced(r.signal)) for r in gate.signals))
