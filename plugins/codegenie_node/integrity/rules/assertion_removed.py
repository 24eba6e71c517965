"""An assertion is removed, weakened, or made unable to fail."""

from codegenie_node.integrity.losses import losses
from codegenie_node.integrity.patch import Faults, Patch
from codegenie_node.integrity.tables import lost_rows


def check(patch: Patch) -> Faults:
    yield from (fault for kind, fault in patch.once(losses) if kind == "assertion")
    yield from lost_rows(patch)
