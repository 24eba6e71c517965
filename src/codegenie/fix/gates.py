"""One project's gate runs: counted, never repeated for the same files, and read for `fix`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from codegenie.fix.broken import why_not_passed
from codegenie.fix.clock import Clock, OutOfTime
from codegenie.fix.result import GateRuns
from codegenie.fix.unproven import is_proof, lacks_no_more
from codegenie.gate.narrow import as_narrow, faults_of, is_cleared, unmarked
from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.git import Snapshot
from codegenie.plugins.upgrades import Obstacle
from codegenie.text import Progress, ignore, one_line
from codegenie.trust import TrustSignal

_INIT = "`codegenie init` finds out what the project needs."
_BEST_EFFORT = "`--best-effort` goes on without what can't be checked, on an unproven branch."
_UNSTEADY = frozenset({"timeout", "flaky", "out_of_memory", "crashed"})
"""Reasons for no verdict that may lie with this machine, or with one upgrade."""
_PATIENCE = 10
"""Under a time limit, a run may take this many times the longest so far, or a third of the rest."""


class Stopped(Exception):
    """The gate can't judge upgrades here, so trying more would show nothing."""

    def __init__(self, obstacle: Obstacle, gate: VerifyResult) -> None:
        super().__init__(obstacle.message)
        self.obstacle = obstacle
        self.gate = gate


def cannot_judge(gate: VerifyResult) -> Stopped:
    message = f"The gate could not judge the upgrades: {why_not_passed(gate)}"
    return Stopped(Obstacle("inconclusive", message), gate)


@dataclass(kw_only=True)
class Gates:
    base: Snapshot
    run: Callable[[Snapshot, VerifyResult | None], VerifyResult]
    """The gate against the base. Given an earlier result, only what failed in that."""
    outside_reasons: Collection[str] = ()
    best_effort: bool = False
    """Also accept a commit that lacks only the checks that can't run at the base."""
    has_proof: bool = False
    """Whether the branch has passed in full, which `best_effort` must not undo."""
    clock: Clock = field(default_factory=Clock)
    progress: Progress = ignore
    runs: GateRuns = field(default_factory=GateRuns)
    verdicts: dict[str, VerifyResult] = field(default_factory=dict)
    """Of whole runs, by tree."""
    _narrow_failures: dict[str, VerifyResult] = field(default_factory=dict)
    _flaky: dict[str, VerifyResult] = field(default_factory=dict)

    def whole(self, snapshot: Snapshot, step: str = "") -> VerifyResult:
        if known := self.verdicts.get(snapshot.tree_id):
            return known
        result = self._twice_if_blip(snapshot, None, step)
        flaky = self._flaky.get(snapshot.tree_id)
        if flaky and result.passed and snapshot is not self.base:
            result = _after_a_flaky_run(result, flaky)
        if snapshot is self.base or not self._is_outside(result) or self.accepts(result):
            self.verdicts[snapshot.tree_id] = result
        return result

    def narrow(self, snapshot: Snapshot, failure: VerifyResult, step: str) -> VerifyResult:
        """Never a pass. It is a whole run's failure, if one has judged these files."""
        known = self.verdicts.get(snapshot.tree_id) or self._narrow_failures.get(snapshot.tree_id)
        if known and known.verdict == "fail":
            return known
        result = self._twice_if_blip(snapshot, failure, step)
        if result.verdict == "fail":
            self._narrow_failures[snapshot.tree_id] = result
        return result

    def accepts(self, gate: VerifyResult) -> bool:
        return gate.passed or (self.goes_without_checks and lacks_no_more(gate, self.of_base()))

    def clears(self, narrow: VerifyResult) -> bool:
        """Whether what had failed is well now. That proves nothing."""
        return is_cleared(narrow) or self.accepts(unmarked(narrow))

    @property
    def goes_without_checks(self) -> bool:
        if not self.best_effort or self.has_proof:
            return False
        own = self.of_base()
        outage = self._is_outside(own) and not _stops_at_proof(own)
        return own.verdict == "inconclusive" and not outage

    @property
    def time_is_short(self) -> bool:
        """Whether to prove now what may be proven, before the limit rules that out."""
        longest = self._longest
        return longest is not None and self.clock.left_s < 3 * longest.duration_s

    @property
    def _longest(self) -> VerifyResult | None:
        return max(self.verdicts.values(), key=lambda gate: gate.duration_s, default=None)

    def of_base(self) -> VerifyResult:
        return self.whole(self.base, "Checking that the base can pass the gate")

    def check_base(self, *, upgrades_may_mend: bool) -> None:
        """Raises Stopped."""
        own = self.of_base()
        if self.accepts(own):
            return
        # Other versions can mend what comes before the code runs, such as a withdrawn release.
        if upgrades_may_mend and not _stops_at_proof(own):
            return
        remedies = f"{_INIT} {_BEST_EFFORT}" if own.verdict == "inconclusive" else _INIT
        message = f"The base itself can't pass the gate: {why_not_passed(own, 600)} {remedies}"
        reason = "inconclusive" if self._is_outside(own) else "base_fails"
        raise Stopped(Obstacle(reason, message), own)

    def is_outage(self, gate: VerifyResult) -> bool:
        """Whether it has no verdict for a reason that no upgrade can be the cause of."""
        return bool(self._outside(gate) - _UNSTEADY)

    def is_unsteady(self, gate: VerifyResult) -> bool:
        return bool(self._outside(gate) & _UNSTEADY)

    def _twice_if_blip(
        self, snapshot: Snapshot, failure: VerifyResult | None, step: str
    ) -> VerifyResult:
        """A dropped connection may be over. A timeout is too dear to wait for on the off chance."""
        result = self._counted(snapshot, failure, step)
        if "flaky" in self._outside(result):
            self._flaky[snapshot.tree_id] = result
        if snapshot is self.base:
            again = self._is_outside(result)
        else:
            again = bool(self._outside(result) - {"timeout"}) and not self.clears(result)
        return self._counted(snapshot, failure, "") if again else result

    def _counted(self, snapshot: Snapshot, failure: VerifyResult | None, step: str) -> VerifyResult:
        with self.clock.enforced():
            if step:
                self.progress(step)
            self.runs += GateRuns(narrow=1) if failure else GateRuns(whole=1)
            if snapshot is self.base or (longest := self._longest) is None:
                return self.run(snapshot, failure)
            # One upgrade that hangs must not use up the time of all the others.
            patience = max(_PATIENCE * longest.duration_s, self.clock.left_s / 3, 1)
            try:
                with Clock(patience).enforced():
                    return self.run(snapshot, failure)
            except OutOfTime:
                self.clock.check()
                return _ended(failure or longest, snapshot, patience, narrow=failure is not None)

    def _is_outside(self, gate: VerifyResult) -> bool:
        return bool(self._outside(gate))

    def _outside(self, gate: VerifyResult) -> set[str]:
        reasons = (result.signal.details.get("degraded_reason") for result in gate.signals)
        undecided = gate.verdict == "inconclusive"
        return set(self.outside_reasons).intersection(reasons) if undecided else set()


def _ended(like: VerifyResult, head: Snapshot, seconds: float, *, narrow: bool) -> VerifyResult:
    """A run that was ended, in which any of the checks that run code may have hung."""
    summary = f"the gate was ended after {seconds:.0f} s, to leave time for the other upgrades"
    hung = TrustSignal.degraded("timeout", summary, "Pass a longer --time-limit, or none.")
    kinds = [
        r.kind for r in like.signals if (r.kind in faults_of(like) if narrow else is_proof(r.kind))
    ]
    result = replace(
        like,
        verdict="inconclusive",
        confidence="low",
        confidence_reason=summary,
        head=head.commit,
        signals=tuple(SignalResult(kind, hung, 0) for kind in kinds),
        duration_s=round(seconds, 3),
        projects=(),
    )
    return as_narrow(result) if narrow else result


def _after_a_flaky_run(passed: VerifyResult, flaky: VerifyResult) -> VerifyResult:
    """Trying again until a test passes does not show that the upgrades left it reliable."""
    findings = (finding for signal in faults_of(flaky).values() for finding in signal.findings)
    first = next(findings, None)
    which = ": " + first.message.partition("\n")[0] if first else ""
    reason = "a test was flaky in an earlier run on these files"
    noted = replace(passed, notes=(one_line(f"{reason.capitalize()}{which}."), *passed.notes))
    if passed.confidence != "high":
        return noted
    return replace(noted, confidence="medium", confidence_reason=reason)


def _stops_at_proof(gate: VerifyResult) -> bool:
    """Whether all is well up to the checks that run the project's code."""
    return all(is_proof(result.kind) for result in gate.signals if result.signal.passed is False)
