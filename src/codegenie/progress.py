"""Telling the user what is taking time."""

from collections.abc import Callable

Progress = Callable[[str], None]
"""Told, in a few words, what is taking time now."""


def ignore(_: object) -> None:
    """A Listener or Progress for callers that want none."""
