"""A new cast that the checker can't refuse."""

from codegenie_node.integrity.escapes import new_escapes
from codegenie_node.integrity.patch import Fault, Faults, Patch


def check(patch: Patch) -> Faults:
    for escape in patch.once(new_escapes):
        if escape.kind == "cast":
            message = f"Here {escape.what} overrules the type checker. Make the types agree."
            yield Fault(message, escape.path, escape.line)
