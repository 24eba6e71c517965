"""The compiler's incremental state for a base, and when it gives the same errors as a cold run.

tsc follows imports to decide what to check again. It misses a file that stops declaring globals,
a type that travels through a global, declarations that merge in another order, and an import that
now resolves differently. A seed always comes from a cold run, whose state has tsc check again all
that imports a changed file.
"""

import hashlib
import re
from collections.abc import Collection

import msgspec

from codegenie import CodegenieError, Snapshot
from codegenie.ext import cache_key, changes_between, load_bytes, store_bytes
from codegenie_node.project.paths import JAVASCRIPT, TYPESCRIPT, is_declaration
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.typecheck.checker import Checked
from codegenie_node.typecheck.imports import Reader, read_graph

_GROUP = "typecheck"
_ANCESTORS = 50
# Past this share of the files, a cold run for the base and a seed of its own are quicker.
_MOST_CHECKED_AGAIN = 1 / 3
_RESOLUTION = (".json", ".yaml", ".yml", ".lock", ".npmrc")
_GENERATED_RESOLUTION = re.compile(r"(^|/)(package|[jt]sconfig[^/]*)\.json$")
# The bare word, since a patch could put a comment after it.
_REACHES_FURTHER = re.compile(rb"\bdeclare\b|<reference\b")


class Seed(msgspec.Struct, frozen=True):
    commit: str
    states: dict[str, bytes]
    """By project. Empty where the compiler left none that can be used."""
    files: frozenset[str]
    """All that the compiler read."""
    far_reaching: dict[str, dict[str, str]]
    """By project."""
    generated: str
    """A hash of what scripts wrote that an import can resolve to, or by."""


def seed_of(checked: Checked, sandbox: Sandbox) -> Seed:
    """`checked` must be a cold run."""
    graphs = {p: graph for p, state in checked.states.items() if (graph := read_graph(state))}
    return Seed(
        commit=sandbox.snapshot.commit,
        states={project: checked.states[project] for project in graphs},
        files=checked.files,
        far_reaching={p: graph.far_reaching(sandbox.checkout.read) for p, graph in graphs.items()},
        generated=_generated(sandbox),
    )


def store_seed(inputs: str, seed: Seed, base: Snapshot) -> Seed:
    """Only ever one that was made from the files of `base`."""
    seed = msgspec.structs.replace(seed, commit=base.commit)
    store_bytes(_GROUP, cache_key(inputs, seed.commit), msgspec.msgpack.encode(seed))
    return seed


def find_seed(inputs: str, base: Snapshot) -> Seed | None:
    """That of `base`, or that of the nearest ancestor with one, if little has changed since."""
    if seed := _load(inputs, base.commit):
        return seed
    seed = next(filter(None, (_load(inputs, c) for c in base.ancestors(_ANCESTORS))), None)
    return seed if seed and _is_close(seed, base) else None


def is_sound(seed: Seed, modules: set[str], checked: Checked, sandbox: Sandbox) -> bool:
    """Whether a check that started from the seed gives what a cold one would."""
    return (
        checked.files ^ seed.files <= modules  # one that came with an import may declare globals
        and _generated(sandbox) == seed.generated
        and all(
            _reaches_as_before(before, checked.states.get(project, b""), sandbox.checkout.read)
            for project, before in seed.far_reaching.items()
        )
    )


def changed_modules(
    before: Snapshot, after: Snapshot, compiled: Collection[str] = ()
) -> set[str] | None:
    """The changed TypeScript files, if each is a plain module on both sides; else None.

    No link may have changed. JavaScript may be edited, unless it is among `compiled`. It may not
    come or go, since tsc keeps no record of an import that resolves to a file without types.
    """
    changes, modules = changes_between(before, after), set()
    edited = {change.old for change in changes if change.old == change.new}
    if before.links != after.links:
        return None
    for snapshot, paths in (
        (before, [change.old for change in changes if change.old]),
        (after, [change.new for change in changes if change.new]),
    ):
        scripts = (path for path in paths if path.endswith(JAVASCRIPT))
        if any(path in compiled or path not in edited for path in scripts):
            return None
        if any(path.endswith(_RESOLUTION) for path in paths):
            return None
        sources = [path for path in paths if path.endswith(TYPESCRIPT)]
        snapshot.preload(sources)
        if not all(_is_plain_module(snapshot, path) for path in sources):
            return None
        modules.update(sources)
    return modules


def _load(inputs: str, commit: str) -> Seed | None:
    try:
        return msgspec.msgpack.decode(load_bytes(_GROUP, cache_key(inputs, commit)), type=Seed)
    except msgspec.MsgspecError:
        return None


def modules_since(seed: Seed, snapshot: Snapshot) -> set[str] | None:
    """The modules that have changed since the seed. None if a check can't start from it."""
    try:
        modules = changed_modules(snapshot.at(seed.commit), snapshot, seed.files)
    except CodegenieError:  # a partial clone may lack an earlier commit's files
        return None
    spreads = modules and any(modules & files.keys() for files in seed.far_reaching.values())
    return modules if seed.states and not spreads else None


def _is_close(seed: Seed, base: Snapshot) -> bool:
    if (modules := modules_since(seed, base)) is None:
        return False
    graphs = filter(None, map(read_graph, seed.states.values()))
    again = set().union(*(graph.checked_again(modules) for graph in graphs))
    return len(again) <= _MOST_CHECKED_AGAIN * sum(path in base for path in seed.files)


def _reaches_as_before(before: dict[str, str], state: bytes, read: Reader) -> bool:
    graph = read_graph(state)
    if graph is None or (after := graph.far_reaching(read)) != before:
        return False
    if list(after) == list(before):
        return True
    merging = {path for path in after if graph.declares_elsewhere(path, read)}
    return [p for p in after if p in merging] == [p for p in before if p in merging]


def _generated(sandbox: Sandbox) -> str:
    digest, checkout = hashlib.sha256(), sandbox.checkout
    for path in sorted(sandbox.writes.paths()):
        if _GENERATED_RESOLUTION.search(path):
            content = (checkout.read(path) or b"").replace(bytes(checkout.root), b"")
            digest.update(ascii((path, content)).encode())
        elif path.endswith(JAVASCRIPT) or checkout.seen(checkout.project / path).is_symlink():
            digest.update(ascii(path).encode())
    return digest.hexdigest()


def _is_plain_module(snapshot: Snapshot, path: str) -> bool:
    from codegenie_node.source.syntax import parse

    if is_declaration(path) or _REACHES_FURTHER.search(snapshot.read(path)):
        return False
    statements = parse(path, snapshot.text(path)).children
    return any(node.type in ("import_statement", "export_statement") for node in statements)
