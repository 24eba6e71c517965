"""No release that the patch brings in shows an objective sign of a hijack."""

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie_node.adapters.lockfile_policy_signal import touches_dependencies
from codegenie_node.supply_chain import NOTHING_NEW, RULES


@register_signal_kind("supply_chain", order=35, needs=["lockfile_policy"], waivable=RULES)
def check(context: GateContext) -> TrustSignal:
    if not context.shared(touches_dependencies):
        return TrustSignal.not_applicable(NOTHING_NEW)
    from codegenie_node.supply_chain.judge import judge_releases

    return judge_releases(context)
