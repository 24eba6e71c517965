"""Uses from the index, filled in with those that the imports show.

The index knows nothing of a name that the installed version lacks, or of a package whose code the
compiler can't follow. The syntax does, so it is always read too.
"""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from codegenie import CodegenieError, Snapshot
from codegenie.ext import decode, one_line, plural
from codegenie_node.impact.uses.indexer import MAX_INDEXED_BYTES, index
from codegenie_node.impact.uses.scip import Reference, Symbol, parse_symbol
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.project.files import own_files
from codegenie_node.project.manifest import MANIFEST, Manifest, manifests
from codegenie_node.project.typings import types_of
from codegenie_node.runtime.sandbox import Sandbox
from codegenie_node.runtime.side import Side
from codegenie_node.source.syntax import MAX_SOURCE_BYTES, SOURCE
from codegenie_node.source.uses import PackageUse, Target, Uses, imported_uses, target_of

_GENERATED = re.compile(r"(^|/)(dist|\.yarn)/|\.min\.[cm]?js$|(^|/)\.pnp\.")
_MAX_SOURCE_LINE = 200

_Found = list[tuple[Reference, Symbol]]


def find_uses(side: Side, package: str) -> Uses:
    """Installs the side if need be. Where the indexer can't run, the result says why."""
    snapshot = side.snapshot
    target, sources = target_of(snapshot, package), _sources(snapshot)
    small = [path for path in sources if snapshot.size(path) <= MAX_INDEXED_BYTES]
    try:
        installed = side.installed
        indexed = _from_index(installed.sandbox, target, small)
    except StepFailed as failure:
        return uses_from_imports(snapshot, package, failure.summary)
    except CodegenieError as error:
        return uses_from_imports(snapshot, package, error.problem)
    notes = []
    if installed.failure:  # the dependencies are in place before any script runs
        notes.append(one_line(f"Generated types may be missing: {installed.failure.summary}."))
    if missed := [path for path in sources if path not in indexed]:
        notes.append(_naming("Only imports were read in", missed))
    return Uses(package, "scip", None, _uses(snapshot, target, indexed), _notes(snapshot, notes))


def uses_from_imports(snapshot: Snapshot, package: str, reason: str) -> Uses:
    """Runs nothing."""
    uses = _uses(snapshot, target_of(snapshot, package), {})
    return Uses(package, "imports", one_line(reason).rstrip("."), uses, _notes(snapshot, []))


def _from_index(sandbox: Sandbox, target: Target, sources: Sequence[str]) -> dict[str, _Found]:
    packages = owners(sandbox, target)
    if not packages:
        raise StepFailed("not_installed", f"{target.name} is not installed for the project")
    if not sources:
        raise StepFailed("no_sources", "there is no source file to index")
    found: dict[str, _Found] = {}
    parse = cache(parse_symbol)
    for document in index(sandbox, sources):
        kept = found.setdefault(document.path, [])
        for reference in document.references:
            symbol = parse(reference.symbol)
            if symbol and (symbol.package in packages or target.is_meant_by(symbol.module or "")):
                kept.append((reference, symbol))
    return found


def _uses(
    snapshot: Snapshot, target: Target, indexed: Mapping[str, _Found]
) -> tuple[PackageUse, ...]:
    paths = [path for path in _sources(snapshot) if snapshot.size(path) <= MAX_SOURCE_BYTES]
    snapshot.preload(paths)
    found = (_in_file(path, snapshot.text(path), target, indexed.get(path, [])) for path in paths)
    return tuple(sorted({use for uses in found for use in uses}))


def _in_file(path: str, text: str, target: Target, indexed: _Found) -> Iterator[PackageUse]:
    # The compiler also ends a line at these, and the grammar does not.
    text = re.sub("[\r\u2028\u2029]", "\n", text)
    imported, lines = imported_uses(path, text, target), text.split("\n")
    symbols = dict(imported.symbols)
    for reference, symbol in reversed(indexed):  # of several declarations, the first counts
        start = reference.start
        if start in imported.qualifiers or start[0] >= len(lines):
            continue
        word, after = _split(lines[start[0]], reference)
        if word.startswith(("'", '"', "`")) and start in imported.symbols:
            continue
        if symbol.names:
            names = (*symbol.names[:-1], word.strip("'\"")) if symbol.is_numbered else symbol.names
            symbols[start] = ".".join(names)
        elif not after.startswith((".", "?.")):
            symbols.setdefault(start, target.name)
    for (row, _), name in symbols.items():
        yield PackageUse(path, row + 1, one_line(name), one_line(lines[row], _MAX_SOURCE_LINE))


def _split(line: str, reference: Reference) -> tuple[str, str]:
    """The reference's own text, and the two characters after it."""
    units = line.encode("utf-16-le", "replace")
    start = 2 * reference.start[1]
    end = len(units) if reference.end_column is None else 2 * reference.end_column
    word, after = units[start:end], units[end : end + 4]
    return word.decode("utf-16-le", "replace"), after.decode("utf-16-le", "replace")


def _sources(snapshot: Snapshot) -> list[str]:
    paths = (path for path in own_files(snapshot) if path.endswith(SOURCE))
    return [path for path in paths if path in snapshot and not _GENERATED.search(path)]


def _notes(snapshot: Snapshot, notes: list[str]) -> tuple[str, ...]:
    if huge := [path for path in _sources(snapshot) if snapshot.size(path) > MAX_SOURCE_BYTES]:
        return (*notes, _naming(f"Over {MAX_SOURCE_BYTES >> 20} MiB, and so not read:", huge))
    return tuple(notes)


def _naming(what: str, paths: Sequence[str]) -> str:
    return one_line(f"{what} {plural(len(paths), 'file')}: {', '.join(paths)}")


def owners(sandbox: Sandbox, target: Target) -> set[str]:
    """The packages whose declarations are the target's. Empty if it is not installed.

    These include its dependencies that the project has no other claim to: the methods of an
    Express app are declared in @types/express-serve-static-core.
    """
    projects = manifests(sandbox.snapshot)
    types = set(map(types_of, target.imported_as))
    installed = [
        manifest
        for project in projects
        for name in target.imported_as | types
        if (manifest := _installed(sandbox, posixpath.join(project.folder, "node_modules", name)))
    ]
    declared = {name for project in projects for name in project.dependencies}
    declared |= {*map(types_of, declared), "@types/node", "typescript"}
    behind = {name for manifest in installed for name in manifest.strings("dependencies")}
    return {manifest.name or target.name for manifest in installed} | (behind - declared)


def _installed(sandbox: Sandbox, folder: str) -> Manifest | None:
    path = f"{folder}/{MANIFEST}"
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(decode(sandbox.checkout.read(path) or b"")), dict):
            return Manifest(path, data)
    return None
