"""A dependency newly loaded in a way that drops its types."""

from collections.abc import Iterator

from codegenie_node.integrity.new_escapes import new_escapes
from codegenie_node.integrity.patch import Fault, Patch


def check(patch: Patch) -> Iterator[Fault]:
    for escape in patch.once(new_escapes):
        if escape.kind == "require":
            message = f"{escape.what} has the type `any`. Use `import`, which keeps the types."
            yield Fault(message, escape.path, escape.line)
