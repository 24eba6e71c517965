"""The compiler's incremental state for a base, and when it gives the same errors as a cold run.

tsc follows imports to decide what to check again. It misses a file that stops declaring globals,
a type that travels through a global, and a module that now resolves differently.
"""

import re
from collections.abc import Iterator, Set

import msgspec

from codegenie import GateContext
from codegenie.cache import load_bytes, store_bytes
from codegenie.git import Snapshot
from codegenie_node.paths import JAVASCRIPT, TYPESCRIPT, is_declaration
from codegenie_node.tree import Tree
from codegenie_node.typecheck.check import Checked
from codegenie_node.typecheck.reach import far_reaching

_GROUP = "typecheck"
_RESOLUTION = (".json", ".yaml", ".yml", ".lock", ".npmrc")
_REACHES_FURTHER = re.compile(rb"\bdeclare\b|<reference\b")


class Seed(msgspec.Struct, frozen=True):
    states: dict[str, bytes]
    """By project."""
    files: frozenset[str]
    """All that the compiler read."""
    far_reaching: dict[str, dict[str, str]]
    """By project, the files whose change could break one that does not import them."""

    def spreads(self, modules: Set[str]) -> bool:
        return any(not modules.isdisjoint(files) for files in self.far_reaching.values())

    def held_for(self, later: "Seed", modules: Set[str]) -> bool:
        """Whether a run from this state that ended in `later` found all that a cold one would."""
        # A file that came or went with an import may declare globals.
        return later.files ^ self.files <= modules and later.far_reaching == self.far_reaching


def seed_of(checked: Checked, tree: Tree) -> Seed | None:
    reaches = {}
    for project, state in checked.states.items():
        if (reach := far_reaching(state, tree.checkout.read)) is None:
            return None
        reaches[project] = reach
    return Seed(dict(checked.states), checked.files, reaches) if reaches else None


def load_seed(key: str) -> Seed | None:
    try:
        return msgspec.msgpack.decode(load_bytes(_GROUP, key), type=Seed)
    except msgspec.MsgspecError:
        return None


def store_seed(key: str, seed: Seed) -> None:
    """Only ever from a base's tree: nothing that a patch could have written is kept."""
    store_bytes(_GROUP, key, msgspec.msgpack.encode(seed))


def changed_modules(context: GateContext) -> frozenset[str] | None:
    """The changed TypeScript files, if each is a plain module on both sides; else None."""
    modules = set()
    for snapshot, path in _changed(context):
        if path.endswith(_RESOLUTION):
            return None
        if path.endswith(TYPESCRIPT):
            if not _is_plain_module(snapshot, path):
                return None
            modules.add(path)
    return frozenset(modules)


def reads_changed_javascript(context: GateContext, seed: Seed) -> bool:
    return any(path.endswith(JAVASCRIPT) and path in seed.files for _, path in _changed(context))


def _changed(context: GateContext) -> Iterator[tuple[Snapshot, str]]:
    for snapshot, paths in (
        (context.base, [change.old for change in context.changes if change.old]),
        (context.head, [change.new for change in context.changes if change.new]),
    ):
        snapshot.preload(path for path in paths if path.endswith(TYPESCRIPT))
        yield from ((snapshot, path) for path in paths)


def _is_plain_module(snapshot: Snapshot, path: str) -> bool:
    from codegenie_node.syntax import parse

    if is_declaration(path) or _REACHES_FURTHER.search(snapshot.read(path)):
        return False
    statements = parse(path, snapshot.text(path)).children
    return any(node.type in ("import_statement", "export_statement") for node in statements)
