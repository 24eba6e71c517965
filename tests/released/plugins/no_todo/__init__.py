# no_todo/__init__.py
from codegenie import Finding, GateContext, Plugin, TrustSignal, register_signal_kind

plugin = Plugin(scope="vulnerability-remediation--*--*")


@register_signal_kind("no_todo", order=35, waivable=["todo"])
def no_todo(context: GateContext) -> TrustSignal:
    findings = [
        Finding("todo", "Finish this first.", change.new, number)
        for change in context.changes
        if change.new
        for number, line in enumerate(context.head.text(change.new).split("\n"), 1)
        if "TODO" in line
    ]
    return TrustSignal(not findings, findings=findings, summary=f"{len(findings)} TODOs")
