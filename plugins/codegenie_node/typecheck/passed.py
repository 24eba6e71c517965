"""The check of a head that passed, for the day when a base has the very same files.

It is read only for a base, and so only once a person has made those files one. Their scripts
could then have shaped a new check in just the same way.
"""

import msgspec

from codegenie import Snapshot
from codegenie.ext import cache_key, load_bytes, store_bytes
from codegenie_node.typecheck.checker import Diagnostic
from codegenie_node.typecheck.seed import Seed

_GROUP = "passed-heads"
_FORMAT = "types 1"


class PassedCheck(msgspec.Struct, frozen=True):
    projects: tuple[str, ...]
    errors: tuple[Diagnostic, ...]
    seed: Seed | None
    """If it was a full check."""


def store_passed(snapshot: Snapshot, inputs: object, check: PassedCheck) -> None:
    """`inputs` is all else that shaped it, in JSON."""
    store_bytes(_GROUP, _key(snapshot, inputs), msgspec.msgpack.encode(check))


def load_passed(base: Snapshot, inputs: object) -> PassedCheck | None:
    try:
        return msgspec.msgpack.decode(load_bytes(_GROUP, _key(base, inputs)), type=PassedCheck)
    except msgspec.MsgspecError:
        return None


def _key(snapshot: Snapshot, inputs: object) -> str:
    return cache_key(_FORMAT, snapshot.tree_id, snapshot.repository_path(""), inputs)
