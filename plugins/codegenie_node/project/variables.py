"""The environment's variables, as the managers' settings files name them."""

import os
import re
from collections.abc import Callable

from codegenie.ext import KEY_VARIABLES

_WITH_DEFAULT = re.compile(r"\$\{(\w+)(?:(:?)-([^${}]*))?\}")


def variable(name: str) -> str | None:
    """A model's key is for no registry."""
    return None if name in KEY_VARIABLES.values() else os.environ.get(name)


def expanded(text: str, lookup: Callable[[str], str | None] = variable) -> str | None:
    """With `${NAME}` and `${NAME:-default}` filled in, as in Yarn's and pnpm's YAML.

    None if it names a variable that is not set, and has no default for it.
    """

    def value(match: re.Match[str]) -> str:
        found = lookup(match[1])
        unset = found is None or (match[2] and not found)
        return (match[0] if match[3] is None else match[3]) if unset else str(found)

    for _ in range(text.count("${")):  # a default may name a variable in turn
        text = _WITH_DEFAULT.sub(value, text)
    return None if "${" in text else text
