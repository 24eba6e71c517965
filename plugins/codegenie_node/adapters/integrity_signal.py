"""The patch does not weaken the checks that judge it."""

from collections import Counter

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie.ext import plural
from codegenie_node.integrity.rules import RULES, findings
from codegenie_node.project.waivers import waiver_flags
from codegenie_node.settings import TypecheckSettings


@register_signal_kind("integrity", order=30, waivable=RULES)
def check_integrity(context: GateContext) -> TrustSignal:
    from codegenie_node.integrity.patch import Patch

    chosen = context.settings[TypecheckSettings].projects or ()
    found = tuple(findings(Patch(context.base, context.head, context.changes, chosen)))
    counts = Counter(finding.rule for finding in found)
    details = {"findings_by_rule": dict(counts)}
    if not found:
        return TrustSignal(True, details, summary="no check is weakened")
    waivers = waiver_flags(found)
    return TrustSignal(
        False,
        details,
        findings=found,
        summary=f"{plural(len(found), 'change weakens', 'changes weaken')} the checks",
        remedy=f"Fix the fault itself. If a change is meant, a person can accept it with "
        f"--waive RULE, here: {waivers}",
    )
