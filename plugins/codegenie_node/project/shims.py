"""The shell scripts that pnpm writes into `.bin` in place of links.

Their NODE_PATH lets a tool find packages that the project does not declare, so links won't do.
"""

import re

_STARTS_NODE = re.compile(
    r"""exec (?:node|"\$basedir/node") +("\$basedir(?:/([^"]+)"|_abs"/'([^']+)'))"""
)
_ABSOLUTE_SEARCH_PATH = re.compile(r"""NODE_PATH=("[^"`$]*(:\$NODE_PATH)?"|'[^']*')""")


def target_of(shim: str) -> str | None:
    """The file that it starts Node on, from its own folder."""
    start = _STARTS_NODE.search(shim)
    return start and (start[2] or start[3])


def without_node(shim: str) -> str:
    """The same, for a target that is a program of its own."""
    return _STARTS_NODE.sub(r"exec \1", shim)


def without_places(shim: str) -> str:
    """What stays the same when the tree moves."""
    return _ABSOLUTE_SEARCH_PATH.sub("", shim)
