"""A new cast that the checker can't refuse."""

from collections.abc import Iterator

from codegenie_node.integrity.new_escapes import new_escapes
from codegenie_node.integrity.patch import Fault, Patch


def check(patch: Patch) -> Iterator[Fault]:
    for escape in patch.once(new_escapes):
        if escape.kind == "cast":
            message = f"Here {escape.what} overrules the type checker. Make the types agree."
            yield Fault(message, escape.path, escape.line)
