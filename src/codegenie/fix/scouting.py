"""Looking past the fault that ends a batch's run, since a second one may hide behind it.

The run has failed by then, and what is seen here only lets another candidate go first.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.gate.runner import GateRunner
from codegenie.git import Snapshot
from codegenie.plugins.context import GateContext
from codegenie.plugins.hooks import Scout
from codegenie.trust import Registration, SignalKind, TrustSignal

_SET_ASIDE = TrustSignal.skipped("its faults in this batch were not traced to this upgrade")


@dataclass
class Scouting:
    waive: Collection[str] = ()
    _head: Snapshot | None = None
    _scouts: Sequence[Scout] = ()
    _found: tuple[SignalResult, ...] = ()

    def ask(self, scouts: Sequence[Scout], head: Snapshot) -> None:
        """For the next run on `head`."""
        self._head, self._scouts, self._found = head, scouts, ()

    def look(self, context: GateContext, results: Sequence[SignalResult]) -> None:
        """For `GateOptions.before_closing`."""
        if context.head is not self._head:
            return
        status = {str(result.kind): result.signal.status for result in results}
        due = [
            Registration(SignalKind(scout.kind), scout.check, waivable=frozenset(self.waive))
            for scout in self._scouts
            if (status.get(scout.after), status.get(scout.kind)) == ("failed", "skipped")
        ]
        _, found = GateRunner(due, keep_going=True, waive=self.waive).run(context)
        self._found = tuple(result for result in found if result.signal.status == "failed")

    def behind(self, gate: VerifyResult) -> VerifyResult | None:
        """That run with the hidden faults in place of its own, if there are any."""
        found, self._head, self._found = {r.kind: r for r in self._found}, None, ()

        def seen(result: SignalResult) -> SignalResult:
            is_own = result.signal.status == "failed"
            return replace(result, signal=_SET_ASIDE) if is_own else found.get(result.kind, result)

        return replace(gate, signals=tuple(map(seen, gate.signals))) if found else None
