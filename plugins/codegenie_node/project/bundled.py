"""Telling the work of a bundler or a minifier from code that a person wrote."""

import re

from codegenie import Snapshot
from codegenie_node.project.paths import JAVASCRIPT

_HELPERS = re.compile(
    rb"function __(?:webpack|nccwpck)_require__\(|var __commonJS ="
    rb"|^// \S*node_modules/\S+\.[cm]?js(?:on)?\r?$"
    rb"|function getDefaultExportFromCjs|var commonjsGlobal =|parcelRequire\w* ?="
    rb"|\b(?:self|this|window|globalThis)(?:\.|\[[\"'])webpackChunk"
    rb"|\.code ?= ?[\"']MODULE_NOT_FOUND[\"'],",
    re.MULTILINE,
)
_LONGEST_MEAN_LINE = 300
_SMALLEST_MINIFIED = 2000
_MOST_MARKS_A_LINE = 5
"""Of calls and statements. A source with an image or a table on one long line has fewer."""


def is_bundled(content: bytes) -> bool:
    lines, marks = content.count(b"\n") + 1, content.count(b"(") + content.count(b";")
    is_long = len(content) >= max(_SMALLEST_MINIFIED, _LONGEST_MEAN_LINE * lines)
    return (is_long and marks > _MOST_MARKS_A_LINE * lines) or _HELPERS.search(content) is not None


def is_bundle(snapshot: Snapshot, path: str) -> bool:
    return path.endswith(JAVASCRIPT) and path in snapshot and is_bundled(snapshot.read(path))
