"""Whether a step that failed at the head is the patch's fault."""

from collections.abc import Callable

from codegenie import Finding, TrustSignal
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.wanted_node import NoSuchNode

_OUTSIDE = "Check the network, and your npm settings for the registry and its credentials."


def blame(failure: StepFailed, at_base: Callable[[], object], remedy: str) -> TrustSignal:
    """Failed if the same step succeeds at the base; else degraded, with `remedy`."""
    if not failure.patch_may_be_at_fault:
        return _outside(failure)
    try:
        at_base()
    except StepFailed as also:
        if not also.patch_may_be_at_fault:
            return _outside(also)
        summary = f"{failure.summary}, and the base fails too"
        return TrustSignal.degraded("base_fails_too", summary, f"{remedy}\n{failure.output}")
    rule = failure.reason.replace("_", "-")
    finding = Finding(rule, f"{failure.summary}\n{failure.output}".strip())
    return TrustSignal(False, findings=[finding], summary=f"{failure.summary}; the base's does not")


def _outside(failure: StepFailed) -> TrustSignal:
    """Any other cause than the registry brings its own remedy, as its output."""
    if isinstance(failure, NoSuchNode):
        return not_checked(failure, failure.remedy)
    is_registry = failure.reason in ("registry_unreachable", "no_tool")
    return not_checked(failure, _OUTSIDE if is_registry else "")


def not_checked(failure: StepFailed, remedy: str) -> TrustSignal:
    return TrustSignal.degraded(
        failure.reason, failure.summary, f"{remedy}\n{failure.output}".strip()
    )


def not_ready(failure: StepFailed) -> TrustSignal:
    """For a signal that rests on an earlier step, which has reported the cause."""
    return TrustSignal.degraded(failure.reason, f"not run, because {failure.summary}")


def turned_off(table: str) -> TrustSignal:
    return TrustSignal.skipped(f"turned off by {table}.enabled")
