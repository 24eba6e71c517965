"""A dependency newly loaded in a way that drops its types."""

from codegenie_node.integrity.escapes import new_escapes
from codegenie_node.integrity.patch import Fault, Faults, Patch


def check(patch: Patch) -> Faults:
    for escape in patch.once(new_escapes):
        if escape.kind == "require":
            message = f"{escape.what} has the type `any`. Use `import`, which keeps the types."
            yield Fault(message, escape.path, escape.line)
