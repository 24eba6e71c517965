"""What `upgrade` can tell of a head with new type errors, where no test may start."""

from codegenie import Finding, GateContext, TrustSignal
from codegenie_node.impact.change import impact_of
from codegenie_node.impact.outcome import Fault
from codegenie_node.impact.rules import outcomes
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.side import Sides
from codegenie_node.runtime.steps import build_scripts
from codegenie_node.settings import BuildSettings, UpgradeSettings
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
    if impact is None or not _is_built_in_full(context):
        return TrustSignal.skipped("there is nothing to load")
    findings = [
        Finding(rule, outcome.message, outcome.path, outcome.line)
        for rule, outcome in dict.fromkeys(outcomes(impact, _WITHOUT_TESTS))
        # The type errors' own upgrade may be the cause of any other.
        if isinstance(outcome, Fault) and not outcome.guessed
    ]
    summary = "the project breaks with it"
    return TrustSignal(not findings, findings=findings, summary=summary)


def _is_built_in_full(context: GateContext) -> bool:
    """A compiler writes its files in spite of type errors, but no step after it runs."""
    scripts = build_scripts(context, context.head)
    # What reaches a host may leave a trace there, so it is never done on a guess.
    if scripts and (
        context.settings[BuildSettings].hosts or unreached_steps(context, scripts[-1]) != []
    ):
        return False
    try:
        built = context.shared(Sides).head.built
    except StepFailed:
        return False
    if errors := errors_of(built):
        return errors.are_all and errors.failure.script == scripts[-1]
    return built.failure is None
