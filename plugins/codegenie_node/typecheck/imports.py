"""Which files' types can reach code that does not import them, by tsc's own import graph."""

import posixpath
import re
from collections.abc import Callable

import msgspec

from codegenie_node.typecheck.launch import STATE_FOLDER

_DECLARES_ELSEWHERE = re.compile(rb"\bdeclare\s+(module|global)\b|\bexport\s+as\s+namespace\b")


class _File(msgspec.Struct, rename="camel"):
    version: str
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


def far_reaching(state: bytes, read: Callable[[str], bytes | None]) -> dict[str, str] | None:
    """Dependencies, files that declare globals or others' modules, and all that those import.

    Each with tsc's hash of its content. None if `state` has an unknown form.
    """
    try:
        program = msgspec.json.decode(state, type=_State).program
        program = program or msgspec.json.decode(state, type=_Program)
        paths = [posixpath.normpath(f"{STATE_FOLDER}/{name}") for name in program.file_names]
        imports = {
            paths[file - 1]: [paths[other - 1] for other in program.file_ids_list[others - 1]]
            for file, others in program.referenced_map
        }
        files = [_File(info) if isinstance(info, str) else info for info in program.file_infos]
        infos = dict(zip(paths, files, strict=True))
    except (msgspec.MsgspecError, IndexError, ValueError):
        return None

    def declares_elsewhere(path: str) -> bool:
        if "node_modules/" in path or infos[path].affects_global_scope:
            return True
        content = read(path)
        return content is None or bool(_DECLARES_ELSEWHERE.search(content))

    pending = list(filter(declares_elsewhere, paths))
    reached = set(pending)
    for path in pending:
        pending += (new := set(imports.get(path, ())) - reached)
        reached |= new
    return {path: infos[path].version for path in reached}
