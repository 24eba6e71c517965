"""Calls that can be made though some of their arguments are only known at run time.

Stand-ins take their place. A failure then only counts if a control, which differs in the one
argument that the source gives, goes through.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from codegenie_node.source.chains import Step

_PATTERN = re.compile(r"""["'`](\*|/.*[*?+(\[{])""")


class Controlled(NamedTuple):
    arguments: tuple[str, ...]
    control: tuple[str, ...]


def controlled(calls: Sequence[Step]) -> Controlled | None:
    """For the last of a chain's calls, if it starts with a route pattern or ends in a callback."""
    has_options = any(a is None or a[0] == "{" for step in calls[:-1] for a in step.arguments)
    if has_options or not calls[-1].arguments:
        return None
    first, *others = calls[-1].arguments
    rest = tuple(argument or "function () {}" for argument in others)
    if first and _PATTERN.match(first):
        return Controlled((first, *rest), ('"/a"', *rest))
    if rest and None not in others and rest[-1].startswith("function"):
        return Controlled((first or '"a"', *rest), (first or '"a"', *rest[:-1]))
    return None
