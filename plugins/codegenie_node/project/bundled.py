"""Telling the work of a bundler or a minifier from code that a person wrote."""

import re

from codegenie import Snapshot
from codegenie_node.project.paths import JAVASCRIPT

_HELPERS = re.compile(
    rb"function __(?:webpack|nccwpck)_require__\(|var __commonJS =|^// \S*node_modules/"
    rb"|function getDefaultExportFromCjs|var commonjsGlobal =|webpackChunk|parcelRequire"
    rb"|\.code ?= ?[\"']MODULE_NOT_FOUND[\"'],",
    re.MULTILINE,
)
_LONGEST_MEAN_LINE = 300
_SMALLEST_MINIFIED = 2000


def is_bundled(content: bytes) -> bool:
    mean_line = len(content) / (content.count(b"\n") + 1)
    minified = len(content) >= _SMALLEST_MINIFIED and mean_line > _LONGEST_MEAN_LINE
    return minified or _HELPERS.search(content) is not None


def is_bundle(snapshot: Snapshot, path: str) -> bool:
    return path.endswith(JAVASCRIPT) and path in snapshot and is_bundled(snapshot.read(path))
