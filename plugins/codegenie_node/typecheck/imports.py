"""A project's import graph, as tsc records it in its incremental state."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import msgspec

from codegenie_node.project.walk import reach
from codegenie_node.typecheck.launch import STATE_FOLDER

Reader = Callable[[str], bytes | None]
_DECLARES_ELSEWHERE = re.compile(rb"\bdeclare\s+(module|global)\b|\bexport\s+as\s+namespace\b")


class _File(msgspec.Struct, rename="camel"):
    version: str
    """A hash of its content."""
    affects_global_scope: bool = False


class _Program(msgspec.Struct, rename="camel"):
    """Files and lists are numbered from 1."""

    file_names: list[str]
    file_infos: list[str | _File]
    file_ids_list: list[list[int]] = []
    referenced_map: list[tuple[int, int]] = []


class _State(msgspec.Struct):
    program: _Program | None = None
    """Until TypeScript 5.6, which moved its fields to the top."""


class ImportGraph(NamedTuple):
    files: Mapping[str, _File]
    """In the order in which tsc merges their declarations."""
    imports: Mapping[str, list[str]]

    def far_reaching(self, read: Reader) -> dict[str, str]:
        """The hash of each file whose change could break one that does not import it, in order.

        Those are files that declare elsewhere, and all that they import. To save reading them, any
        dependency is taken to be one.
        """
        roots = (p for p in self.files if "node_modules/" in p or self.declares_elsewhere(p, read))
        reached = reach(roots, lambda path: self.imports.get(path, ()))
        return {path: file.version for path, file in self.files.items() if path in reached}

    def declares_elsewhere(self, path: str, read: Reader) -> bool:
        """Whether it declares globals, or adds to another file's module."""
        if self.files[path].affects_global_scope:
            return True
        content = read(path)
        return content is None or bool(_DECLARES_ELSEWHERE.search(content))

    def checked_again(self, changed: Iterable[str]) -> set[str]:
        importers = defaultdict(list)
        for path, imported in self.imports.items():
            for other in imported:
                importers[other].append(path)
        return reach(changed, lambda path: importers[path])


def read_graph(state: bytes) -> ImportGraph | None:
    """None if `state` has an unknown form."""
    try:
        program = msgspec.json.decode(state, type=_State).program
        program = program or msgspec.json.decode(state, type=_Program)
        paths = [posixpath.normpath(f"{STATE_FOLDER}/{name}") for name in program.file_names]
        files = (_File(info) if isinstance(info, str) else info for info in program.file_infos)
        imports = {
            paths[file - 1]: [paths[other - 1] for other in program.file_ids_list[others - 1]]
            for file, others in program.referenced_map
        }
        return ImportGraph(dict(zip(paths, files, strict=True)), imports)
    except (msgspec.MsgspecError, IndexError, ValueError):
        return None
