"""Whether the type check looks into a file."""

import re

from tree_sitter import Node

from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.paths import COMPONENTS, TYPESCRIPT
from codegenie_node.source import components, syntax

_PRAGMA = re.compile(r"///?\s*@ts-(nocheck|check)(?![^\s:])", re.IGNORECASE)


def is_typescript(side: SourceSide, path: str) -> bool:
    if path.endswith(COMPONENTS):
        return components.is_typescript(path, side.text(path))
    return path.endswith(TYPESCRIPT)


def is_type_checked(side: SourceSide, path: str) -> bool:
    if is_typescript(side, path):
        return True
    configs = [config for config in side.configs.values() if config.allows_js]
    asks = bool(configs) and "@ts-check" in side.text(path)
    return asks or any(
        config.root_files([path]) or config.root_components([path], *side.checked_extensions)
        for config in configs
        if config.options.get("checkJs")
    )


def nocheck_line(side: SourceSide, path: str) -> int:
    """That of a `@ts-nocheck` which opens the file, or a script of a component. Else 0."""
    text = side.text(path)
    if "@ts-nocheck" not in text.lower():
        return 0
    if not path.endswith(COMPONENTS):
        return _nocheck(side.tree(path))
    for script in components.scripts(path, text):
        if line := _nocheck(side.fragment(path, text[script.start : script.end])):
            return line + text.count("\n", 0, script.start)
    return 0


def _nocheck(root: Node) -> int:
    line = 0
    for node in root.children:
        if node.type not in ("comment", "hash_bang_line"):
            break
        if match := _PRAGMA.match(syntax.text_of(node)):
            line = syntax.line_of(node) if match[1].lower() == "nocheck" else 0
    return line
