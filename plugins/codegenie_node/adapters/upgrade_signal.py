"""`upgrade`: the project's code still works with each package that the patch moves."""

from collections import Counter

from codegenie import Finding, GateContext, TrustSignal, register_signal_kind
from codegenie.ext import plural
from codegenie_node.impact.rules import RULES, outcomes
from codegenie_node.impact.touched import may_move_packages
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.waivers import waiver_flags
from codegenie_node.runtime.blame import turned_off
from codegenie_node.runtime.side import Sides
from codegenie_node.settings import UpgradeSettings

_NOTHING_MOVES = "no locked package moves"


@register_signal_kind("upgrade", order=80, needs=["install", "build"], waivable=RULES)
def upgrade(context: GateContext) -> TrustSignal:
    if not context.settings[UpgradeSettings].enabled:
        return turned_off("upgrade")
    if not may_move_packages(context):
        return TrustSignal.not_applicable(_NOTHING_MOVES)
    from codegenie_node.impact.change import impact_of
    from codegenie_node.impact.exercised import with_evidence
    from codegenie_node.impact.outcome import Fault

    if (impact := context.shared(impact_of)) is None:
        return TrustSignal.not_applicable(_NOTHING_MOVES)
    try:
        context.shared(Sides).head.installed.require()
    except StepFailed as failure:
        return TrustSignal.skipped(f"not run, because {failure.summary}")
    findings: list[Finding] = []
    notes: dict[str, str] = {}
    caveats: list[str] = []
    for rule, outcome in dict.fromkeys(outcomes(impact)):
        if isinstance(outcome, Fault):
            findings.append(Finding(rule, outcome.message, outcome.path, outcome.line))
        else:
            notes.setdefault(outcome.reason, rule)
            caveats += [outcome.caveat] if outcome.caveat else []
    return with_evidence(_signal(len(impact.moves.packages), findings, notes), impact, caveats)


def _signal(moved: int, findings: list[Finding], notes: dict[str, str]) -> TrustSignal:
    counts = Counter(finding.rule for finding in findings)
    details = {
        "findings_by_rule": dict(counts),
        "not_checked": [{"rule": rule, "reason": reason} for reason, rule in notes.items()],
    }
    what = plural(moved, "package moves", "packages move") if moved else "packages only leave"
    if not findings:
        return TrustSignal(True, details, summary=f"{what}, and no break was found")
    waivers = waiver_flags(findings)
    return TrustSignal(
        False,
        details,
        findings=findings,
        summary=f"{what}, and {plural(len(findings), 'thing breaks', 'things break')}",
        remedy="Adapt the code, or choose another version. If a change is meant, a person can "
        f"accept it with --waive RULE, here: {waivers}",
    )
