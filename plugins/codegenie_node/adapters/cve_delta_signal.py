"""The patch adds no known vulnerability."""

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie.ext import vulnerability_delta
from codegenie_node.managers.inventory import NodeInventory

RULE = "new-vulnerability"


@register_signal_kind("cve_delta", order=20, waivable=[RULE])
def check(context: GateContext) -> TrustSignal:
    return vulnerability_delta(context, NodeInventory(), RULE)
