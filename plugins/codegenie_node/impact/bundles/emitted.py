"""What a build has made of committed output, and which of that may go on the branch."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from codegenie import Snapshot
from codegenie_node.impact.bundles.outputs import Output
from codegenie_node.project.paths import JAVASCRIPT

_NOT_LOADED = re.compile(r"(?i)\.(map|tsbuildinfo)$|licen[cs]es?(\.\w+)?$|\.d\.[cm]?ts$")
_NORMALISED = re.compile(r"^\*[ \t].*(?<![\w-])(text|eol=)", re.MULTILINE)


@dataclass(frozen=True)
class Emitted:
    """One output on one side, after a script."""

    snapshot: Snapshot
    output: Output
    files: Mapping[str, bytes]
    """All that is there now, but for the committed scripts that nothing has written."""

    @property
    def is_written(self) -> bool:
        return any(path in self.files for path in self.output.scripts) or any(
            path.endswith(JAVASCRIPT) and path not in self.snapshot for path in self.files
        )

    @property
    def unwritten(self) -> list[str]:
        return [p for p in self.output.scripts if p in self.snapshot and p not in self.files]

    @property
    def differing(self) -> list[str]:
        """The committed files that come out otherwise."""
        return [p for p in self.files if p in self.snapshot and not self.reproduces(p)]

    @property
    def is_reproduced(self) -> bool:
        """Files that load each other must all be, or a rebuild would mix two builds."""
        written = any(path in self.files for path in self.output.scripts)
        return written and all(map(_NOT_LOADED.search, self.differing))

    def reproduces(self, path: str) -> bool:
        if path not in self.files or path not in self.snapshot:
            return False
        return _with_lf(self.files[path]) == _with_lf(self.snapshot.read(path))


def changed_files(base: Emitted, head: Emitted) -> dict[str, bytes | None]:
    """Those that the base reproduces, and new ones beside them. None deletes a file."""
    # What the base emits and does not commit, such as source maps, may get another name.
    uncommitted = {_kind(path) for path in base.files if path not in base.snapshot}
    committed = {_kind(path) for path in base.files if path in base.snapshot}
    rewrites_endings = _NORMALISED.search(
        base.snapshot.text_or_none(".gitattributes") or ""
    ) or any(
        base.reproduces(path) and b"\r\n" in content and b"\r\n" not in base.snapshot.read(path)
        for path, content in base.files.items()
    )
    gone = tuple(
        f"{path}." for path in head.unwritten if path in base.files or path not in base.snapshot
    )
    files: dict[str, bytes | None] = {}
    for path in sorted({*head.files, *filter(head.output.holds, head.snapshot.paths)}):
        if path in base.snapshot:
            allowed = base.reproduces(path)
        else:
            allowed = path not in base.files and _kind(path) not in uncommitted - committed
        content = head.files.get(path)
        is_orphan = path in head.snapshot and path.startswith(gone)
        if allowed and (content is None or is_orphan):
            files[path] = None
        elif allowed and content is not None and not head.reproduces(path):
            files[path] = _with_lf(content) if rewrites_endings else content
    return files


def _kind(path: str) -> str:
    return posixpath.splitext(path)[1]


def _with_lf(content: bytes) -> bytes:
    """Git may have changed the line endings of a text on its way into a commit."""
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")
