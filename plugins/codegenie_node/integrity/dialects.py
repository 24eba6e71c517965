"""How node:test, Jest, Vitest, Mocha, Bun and their like declare tests and switch them off."""

import re

from tree_sitter import Node

from codegenie_node.integrity.assertions import truth
from codegenie_node.source import syntax

TEST = re.compile(r"[xf]?(it|test|specify)")
SUITE = re.compile(r"[xf]?(describe|suite|context)")
OFF = ("skip", "todo", "failing", "fails", "fixme", "expectFailure")
_ORDER = ("concurrent", "serial", "sequential", "concurrentIf", "serialIf")
_ON_IF = ("runIf", "if")
_OFF_IF = ("skipIf", "todoIf", "failingIf")
CONDITIONAL = (*_ON_IF, *_OFF_IF)
MODIFIERS = {*OFF, *_ORDER, *CONDITIONAL, "only", "each", "for", "describe", "test", "it"}
_ON_WINDOWS = re.compile(r'[\w.]*platform===?"win32"|(is|IS_)?(Windows|WINDOWS|Win)')


def why_off(function: str, options: dict[str, Node | None]) -> str | None:
    """`options` are a test's modifiers and settings, each with its condition if it has one."""
    if function.startswith("x"):
        return f"is declared with `{function}`"
    for name in _ON_IF:
        if name in options and not truth(options[name]):
            return f"is marked `{name}`"
    for name in (*OFF, *_OFF_IF):
        if name in options and truth(options[name]) is not False and not is_windows(options[name]):
            return f"is marked `{name}`"
    return None


def is_windows(condition: Node | None) -> bool:
    """The gate doesn't run there, so such a condition hides nothing from it."""
    return _ON_WINDOWS.fullmatch("".join(syntax.tokens(condition))) is not None
