"""`typecheck.typescript`: the patch adds no type error."""

from codegenie import GateContext, TrustSignal, register_signal_kind
from codegenie_node.runtime.blame import turned_off
from codegenie_node.runtime.hosts import with_refused_hosts
from codegenie_node.settings import TypecheckSettings
from codegenie_node.typecheck.choice import compare_types
from codegenie_node.typecheck.meanwhile import build_meanwhile
from codegenie_node.typecheck.tampering import LOOSER_PRESET, TYPES_REWRITTEN
from codegenie_node.typecheck.verdict import judge_types

KIND = "typecheck.typescript"


@register_signal_kind(
    KIND,
    order=50,
    needs=["install"],
    proof=True,
    waivable=[LOOSER_PRESET, TYPES_REWRITTEN],
    title="the type check",
)
def typecheck(context: GateContext) -> TrustSignal:
    if not context.settings[TypecheckSettings].enabled:
        return turned_off("typecheck")
    types = compare_types(context)
    if "build" in context.kinds:
        build_meanwhile(types)
    return with_refused_hosts(judge_types(types), context, "typecheck")
