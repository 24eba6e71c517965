"""A test is deleted while the code that it tests remains."""

from collections.abc import Iterator

from codegenie_node.integrity.losses import losses
from codegenie_node.integrity.patch import Fault, Patch


def check(patch: Patch) -> Iterator[Fault]:
    return (fault for kind, fault in patch.once(losses) if kind == "deleted")
