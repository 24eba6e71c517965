"""The patch adds no known vulnerability."""

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie.ext import ScanSettings, vulnerability_delta

RULE = "new-vulnerability"


@register_signal_kind("cve_delta", order=20, waivable=[RULE])
def check(context: GateContext) -> TrustSignal:
    if context.advisories is None and not context.settings[ScanSettings].cve_delta:
        return TrustSignal.skipped("no advisory data; pass --advisories or set scan.cve_delta")
    return vulnerability_delta(context, RULE)
