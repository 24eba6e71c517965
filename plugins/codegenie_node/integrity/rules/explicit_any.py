"""A new `any` outside tests."""

from collections.abc import Iterator

from codegenie_node.integrity.new_escapes import new_escapes
from codegenie_node.integrity.patch import Fault, Patch


def check(patch: Patch) -> Iterator[Fault]:
    for escape in patch.once(new_escapes):
        if escape.kind == "any":
            advice = "Use the real type, or `unknown` with a check."
            message = f"A new {escape.what} turns type checks off. {advice}"
            yield Fault(message, escape.path, escape.line)
