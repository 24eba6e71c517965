"""A model's reply, and turning it into files. Either every edit is made, or none is."""

import re
from dataclasses import dataclass

from codegenie.fix.repair.secrets import REDACTED
from codegenie.fix.repair.workspace import MAX_FILE_BYTES, Workspace
from codegenie.text import one_line, printable

MAX_EDITS = 200
_BOM = "\ufeff"


@dataclass(frozen=True)
class Edit:
    """Replaces the one place where `search` occurs. An empty `search` makes a new file."""

    path: str
    search: str
    replace: str


@dataclass(frozen=True)
class Proposal:
    """Edits to source files."""

    summary: str
    edits: list[Edit]


class BadEdit(Exception):
    def __init__(self, outcome: str, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


def apply_edits(workspace: Workspace, edits: list[Edit]) -> dict[str, bytes]:
    """The files that change. Raises BadEdit."""
    if len(edits) > MAX_EDITS:
        raise BadEdit("edit_refused", f"There are more than {MAX_EDITS} edits.")
    paths = [edit.path.removeprefix("./") for edit in edits]
    for path in paths:
        if why := workspace.why_not_writable(path):
            raise BadEdit("edit_refused", f"{one_line(path)} {why}, so it can't be edited.")
    for path in paths:
        if any(_collides(path, other) for other in paths):
            raise BadEdit("edit_refused", f"{path} collides with another new path.")
    snapshot = workspace.snapshot
    old = {path: snapshot.read(path) for path in paths if path in snapshot}
    files = dict(old)
    for number, (path, edit) in enumerate(zip(paths, edits, strict=True), 1):
        try:
            files[path] = edited(files.get(path), edit.search, edit.replace)
        except ValueError as error:
            raise BadEdit("edit_failed", f"Edit {number}, of {path}: {error}.") from None
    changed = {path: content for path, content in files.items() if content != old.get(path)}
    if not changed:
        raise BadEdit("edit_failed", "The edits change nothing.")
    return changed


def edited(content: bytes | None, search: str, replace: str) -> bytes:
    """The file keeps its encoding and its line endings. Raises ValueError."""
    search, replace = (text.replace("\r\n", "\n").removeprefix(_BOM) for text in (search, replace))
    if printable(replace) != replace:
        raise ValueError("`replace` holds control characters, which a reviewer would not see")
    if REDACTED in replace and REDACTED.encode() not in (content or b""):
        raise ValueError(f"{REDACTED} stands for a secret; edit the text around it")
    if content is None:
        if search:
            raise ValueError("there is no such file; for a new one, leave `search` empty")
        return _within_limit(replace.encode())
    if not search:
        raise ValueError("the file exists, so `search` can't be empty")
    # Bytes that are not UTF-8 go through unchanged.
    codec = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(content[:2], "utf-8")
    text = content.decode(codec, "surrogateescape")
    start, end = _only_place(text, search)
    line_end = text.find("\n", start)
    line_end = text.rfind("\n") if line_end < 0 else line_end
    if line_end > 0 and text[line_end - 1] == "\r":
        replace = replace.replace("\n", "\r\n")
    return _within_limit((text[:start] + replace + text[end:]).encode(codec, "surrogateescape"))


def _only_place(text: str, search: str) -> tuple[int, int]:
    plain = text.replace("\r\n", "\n")
    start = plain.find(search)
    if start < 0:
        raise ValueError("`search` is not in the file; copy it exactly, spaces included")
    if plain.find(search, start + 1) >= 0:
        raise ValueError("`search` is in the file more than once; add a line next to it")
    dropped = [found.start() - count for count, found in enumerate(re.finditer("\r\n", text))]
    end = start + len(search)
    return start + sum(at < start for at in dropped), end + sum(at < end for at in dropped)


def _within_limit(content: bytes) -> bytes:
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"the file would be over {MAX_FILE_BYTES >> 20} MiB")
    return content


def _collides(path: str, other: str) -> bool:
    return path != other and f"{other}/".casefold().startswith(f"{path}/".casefold())
