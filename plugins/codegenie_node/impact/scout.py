"""What `upgrade` can tell of a head with new type errors, where no test may start."""

from codegenie import Finding, GateContext, TrustSignal
from codegenie.ext import plural
from codegenie_node.impact.change import impact_of
from codegenie_node.impact.outcome import Fault
from codegenie_node.impact.rules import outcomes
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.side import Sides
from codegenie_node.runtime.steps import Built
from codegenie_node.settings import UpgradeSettings
from codegenie_node.testrun.after_compiler import unreached_steps
from codegenie_node.typecheck.failed_build import errors_of

_WITHOUT_TESTS = (
    "call-throws",
    "engines-unmet",
    "export-missing",
    "load-fails",
    "package-left",
    "peer-unmet",
    "require-esm",
)


def scout(context: GateContext) -> TrustSignal:
    impact = context.shared(impact_of) if context.settings[UpgradeSettings].enabled else None
    try:
        if impact is None or not _is_complete(context, context.shared(Sides).head.built):
            return TrustSignal.skipped("there is nothing to load")
    except StepFailed as failure:
        return TrustSignal.skipped(failure.summary)
    findings = [
        Finding(rule, outcome.message, outcome.path, outcome.line)
        for rule, outcome in dict.fromkeys(outcomes(impact, _WITHOUT_TESTS))
        if isinstance(outcome, Fault)
    ]
    summary = plural(len(findings), "thing breaks", "things break")
    return TrustSignal(not findings, findings=findings, summary=summary)


def _is_complete(context: GateContext, built: Built) -> bool:
    """A compiler writes its files in spite of type errors. But a later step's would be missed."""
    if built.failure is None:
        return True
    errors = errors_of(built)
    if errors is None or not errors.are_all:
        return False
    return unreached_steps(context, errors.failure.script) == []
