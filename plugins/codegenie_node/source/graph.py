"""Which of a project's files import which, and which packages. It reads text, to stay quick."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection

from codegenie import Snapshot
from codegenie_node.project.files import own_files
from codegenie_node.project.paths import COMPONENTS, is_declaration
from codegenie_node.project.walk import reach
from codegenie_node.source import syntax

_SPECIFIER = re.compile(rb"""\b(?:from|import|require)\s*+\(?\s*+["'`]([^"'`\s]{1,300})["'`]""")
_NOT_WRITTEN = re.compile(r"(^|/)(\.yarn|vendor|third[_-]party)/|\.min\.js$|(^|/)\.pnp\.")
_COMMAND = re.compile(r"(^|/)bin/[^/.]+$")
_RUN_BY_NODE = re.compile(rb"#!.*\bnode\b")
_MAX_BYTES = 512 * 1024


class ImportGraph:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.files = frozenset(
            path
            for path in own_files(snapshot)
            if path.endswith(syntax.SOURCE + COMPONENTS) or _COMMAND.search(path)
            if path in snapshot and snapshot.size(path) <= _MAX_BYTES
            if not is_declaration(path) and not _NOT_WRITTEN.search(path)
            if not _COMMAND.search(path) or _RUN_BY_NODE.match(snapshot.read(path))
        )
        self.packages: dict[str, set[str]] = defaultdict(set)
        """The names that each file imports."""
        self.importers: dict[str, set[str]] = defaultdict(set)
        self.imported: dict[str, set[str]] = defaultdict(set)
        snapshot.preload(self.files)
        for path in self.files:
            for found in set(_SPECIFIER.findall(snapshot.read(path))):
                specifier = found.decode(errors="replace")
                if name := syntax.package_name(specifier):
                    self.packages[path].add(name)
                elif target := self.resolve(path, specifier):
                    self.importers[target].add(path)
                    self.imported[path].add(target)

    def resolve(self, path: str, specifier: str) -> str | None:
        if not specifier.startswith("."):
            return None
        return syntax.resolve_file(posixpath.join(posixpath.dirname(path), specifier), self.files)

    def leading_to(self, paths: Collection[str]) -> set[str]:
        """These files, and all that import one of them, however indirectly."""
        return reach(paths, lambda path: self.importers.get(path, ()))
