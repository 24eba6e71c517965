"""Built or installed files are committed, where tests could load them in place of the source."""

import posixpath
import re
from collections import defaultdict

from codegenie_node.integrity.patch import Fault, Faults, Patch, is_test_code, listing
from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.paths import (
    JAVASCRIPT,
    TYPESCRIPT,
    glob_matches,
    is_declaration,
    is_within,
    join,
)
from codegenie_node.source import syntax

_USUAL = re.compile(r"dist|build|lib|out|esm|cjs")


def check(patch: Patch) -> Faults:
    base, head = patch.base, patch.head
    found: dict[str, list[str]] = defaultdict(list)
    for path in (c.new for c in patch.changes if c.new and c.new != c.old):
        if folder := _output_folder(patch, path):
            found[folder].append(path)
        elif path.endswith(JAVASCRIPT) and _shadows(patch, path):
            message = "This file would be loaded in place of its TypeScript twin. Remove it."
            yield Fault(message, path)
    for folder, paths in found.items():
        sources = (path for path in base.snapshot.paths if path.endswith(syntax.SOURCE))
        tracked = any(is_within(path, folder) for path in sources)
        if not tracked and not is_test_code(f"{folder}/"):
            message = (
                f"A build or an install writes {folder}. Take {listing(paths)} out of the commit."
            )
            yield Fault(message, paths[0])
    for old in (c.old for c in patch.code if c.old and c.old != c.new and c.old not in head):
        for output, source in base.outputs if old.endswith(TYPESCRIPT) else ():
            inner = posixpath.relpath(f"/{old}", f"/{source}")
            built = join(output, syntax.without_extension(inner) + ".js")
            if is_within(old, source) and built in base and head.source_of(built) == built:
                yield Fault(f"This was built from {old}, which is gone. Delete it too.", built)


def _output_folder(patch: Patch, path: str) -> str | None:
    if installed := re.match(r"(.*/)?node_modules(?=/|$)", path):
        return installed[0]
    if path.endswith(".tsbuildinfo"):
        return path
    if not (path.endswith(JAVASCRIPT) or is_declaration(path)):
        return None
    output = next((output for output, _ in patch.base.outputs if is_within(path, output)), None)
    if output is not None and patch.head.source_of(path) != path:
        return output
    ignored = _ignored(patch.base, path)
    usual = ignored and _USUAL.fullmatch(posixpath.basename(ignored))
    if ignored and ignored != path and (usual or _ignored(patch.head, path)):
        return ignored
    return output


def _shadows(patch: Patch, path: str) -> bool:
    twin = syntax.without_extension(path)
    plain = path.endswith((".js", ".jsx")) and not is_test_code(path)
    return plain and any(
        f"{twin}{e}" in patch.head and f"{twin}{e}" in patch.base for e in (".ts", ".tsx")
    )


def _ignored(side: SourceSide, path: str) -> str | None:
    """The first folder on the way to `path`, or `path` itself, that a .gitignore names."""
    names = path.split("/")
    for end in range(1, len(names) + 1):
        ignored = False
        for start in range(end):
            inner = "/".join(names[start:end])
            for line in side.text("/".join([*names[:start], ".gitignore"])).split("\n"):
                pattern = line.strip().removeprefix("!")
                pattern = pattern.removesuffix("/**").removesuffix("/*").rstrip("/")
                glob = pattern.lstrip("/") if "/" in pattern else f"**/{pattern}"
                if pattern and not pattern.startswith("#") and glob_matches(glob, inner):
                    ignored = not line.startswith("!")
        if ignored:
            return "/".join(names[:end])
    return None
