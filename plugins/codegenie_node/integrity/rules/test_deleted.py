"""A test is deleted while the code that it tests remains."""

from codegenie_node.integrity.losses import losses
from codegenie_node.integrity.patch import Faults, Patch


def check(patch: Patch) -> Faults:
    return (fault for kind, fault in patch.once(losses) if kind == "deleted")
