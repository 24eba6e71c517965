"""codegenie's own tokens, which can be taken out of the environment for a while."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN", "TEMPORAL_API_KEY")
_withheld: dict[str, str] = {}


def token(variable: str) -> str:
    return (os.environ.get(variable) or _withheld.get(variable, "")).strip()


@contextmanager
def tokens_withheld() -> Iterator[None]:
    """Only `token` finds them meanwhile, so that no .npmrc can have one sent to its registry."""
    taken = {name: os.environ.pop(name) for name in _VARIABLES if name in os.environ}
    _withheld.update(taken)
    try:
        yield
    finally:
        os.environ.update(taken)
        for name in taken:
            del _withheld[name]
