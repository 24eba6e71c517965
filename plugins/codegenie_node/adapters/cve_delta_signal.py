"""The patch adds no known vulnerability."""

from contextlib import suppress

from codegenie import CodegenieError, GateContext, TrustSignal, register_signal_kind
from codegenie.ext import ScanSettings, one_line, vulnerability_delta
from codegenie_node.adapters import lockfile_policy_signal
from codegenie_node.managers.protocol import lacks_lockfile
from codegenie_node.managers.resolution import resolution_of
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.runtime.node import tools_of
from codegenie_node.runtime.unlocked import ResolvingInventory, unresolved

RULE = "new-vulnerability"


@register_signal_kind("cve_delta", order=20, waivable=[RULE])
def check(context: GateContext) -> TrustSignal:
    wanted = context.advisories is not None or context.settings[ScanSettings].cve_delta
    if wanted and (unknown := _why_unresolved(context)):
        return unknown
    return vulnerability_delta(context, ResolvingInventory(), RULE)


def _why_unresolved(context: GateContext) -> TrustSignal | None:
    with suppress(CodegenieError):  # reading the project will tell
        if not lacks_lockfile(context.head):
            return None
        # Resolving would fetch from whatever source the patch names.
        if lockfile_policy_signal.check(context).passed is False:
            summary = "there is no lockfile, and a patch that breaks its policy is not resolved"
            return TrustSignal.degraded("versions_unknown", summary, "Commit a lockfile.")
        try:
            resolution_of(context.head, context.shared(tools_of))
        except StepFailed as failure:
            error = unresolved(context.head, failure)
            reason = "versions_unknown" if failure.patch_may_be_at_fault else failure.reason
            return TrustSignal.degraded(reason, one_line(error.problem, 600), error.remedy)
    return None
