"""A new `any` outside tests."""

from codegenie_node.integrity.escapes import new_escapes
from codegenie_node.integrity.patch import Fault, Faults, Patch


def check(patch: Patch) -> Faults:
    for escape in patch.once(new_escapes):
        if escape.kind == "any":
            advice = "Use the real type, or `unknown` with a check."
            message = f"A new {escape.what} turns type checks off. {advice}"
            yield Fault(message, escape.path, escape.line)
