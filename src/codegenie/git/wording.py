"""Paths, for a message."""

from collections.abc import Sequence

from codegenie.text import one_line

_MOST = 10


def some_of(paths: Sequence[str]) -> str:
    rest = f" and {len(paths) - _MOST} more" if len(paths) > _MOST else ""
    return ", ".join(one_line(path, 100) for path in paths[:_MOST]) + rest
