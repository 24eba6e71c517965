"""Which of the project's own functions and constants take part in a call, or handle its answer."""

from collections.abc import Iterator

from tree_sitter import Node

from codegenie_node.impact.answers.callees import CALLS, Code, callee
from codegenie_node.source import syntax
from codegenie_node.source.syntax import field, text_of

_NAMES = (
    "identifier",
    "property_identifier",
    "private_property_identifier",
    "shorthand_property_identifier",
    "shorthand_property_identifier_pattern",
)
_BINDINGS = ("variable_declarator", "for_in_statement", *syntax.ASSIGNMENTS)


def names_around(code: Code, line: int, column: int) -> set[str]:
    """Those that get the value at this place, are combined with it, or supply an argument."""
    offset = max(code.offset(line, column), 0)
    if (start := code.root.descendant_for_byte_range(offset, offset + 1)) is None:
        return set()
    if start.type == "(" and (call := code.call_at(offset)):
        start = callee(call)
    outer = (start, *syntax.ancestors(start))
    unit = next(
        (n for n in outer if n.parent and n.parent.type in ("program", "class_body")), start
    )
    receivers: set[str] = set()
    given: set[str] = set()
    holders: set[str] = set()
    pending = [start]
    while pending:
        for inner, node in _enclosing(pending.pop()):
            if node.type in CALLS and inner.type == "arguments":
                receivers.add(text_of(callee(node)))
            elif node.type in CALLS:
                given |= _names(field(node, "arguments"))
            elif node.type in ("binary_expression", "subscript_expression"):
                calls = {text_of(callee(call)) for call in syntax.find(node, CALLS)}
                receivers |= _names(node) - calls
            elif node.type in _BINDINGS and inner == _source(node):
                fresh = _names(_target(node)) - holders - {"exports", "module"}
                holders |= fresh
                pending += [n for n in syntax.find(unit, _NAMES) if text_of(n) in fresh]
    return receivers | _with_sources(given, unit)


def _enclosing(node: Node) -> Iterator[tuple[Node, Node]]:
    """Each step outwards that the value takes. It leaves a block only by `return`."""
    is_returned = False
    for parent in syntax.ancestors(node):
        if parent.type == "statement_block" and not is_returned:
            return
        if parent.type in syntax.FUNCTIONS:
            is_returned = False
        is_returned = is_returned or parent.type == "return_statement"
        yield node, parent
        node = parent


def _with_sources(names: set[str], unit: Node) -> set[str]:
    """Adds what the variables among them are made from."""
    bindings = [(_names(_target(n)), _names(_source(n))) for n in syntax.find(unit, _BINDINGS)]
    while more := {name for to, source in bindings if to & names for name in source} - names:
        names = names | more
    return names


def _target(binding: Node) -> Node | None:
    return field(binding, "name") or field(binding, "left")


def _source(binding: Node) -> Node | None:
    return field(binding, "value") or field(binding, "right")


def _names(node: Node | None) -> set[str]:
    return {text_of(name) for name in syntax.find(node, _NAMES)} if node else set()
