"""Where the code takes the value of a call."""

from collections.abc import Iterator

from tree_sitter import Node

from codegenie_node.impact.answers.callees import CALLS, callee
from codegenie_node.impact.answers.sightings import Sightings
from codegenie_node.project.paths import is_test_path
from codegenie_node.source import syntax
from codegenie_node.source.graph import ImportGraph
from codegenie_node.source.syntax import field, text_of

_WAITS = ("await_expression", "yield_expression")
_READS_ITS_CALLBACK = frozenset(
    {"every", "filter", "find", "findIndex", "findLast", "reduce", "replace", "some", "sort"}
)
_IGNORES_ORDER = ("sort", "toSorted", "includes", "length")
_ITEM_BY_ITEM = ("concat", "filter", "flatMap", "map")
_MAX_RETURNS = 4


def outermost(call: Node) -> tuple[Node, bool]:
    """The expression that has the call's value, and whether that is waited for."""
    node, waited = call, False
    while (parent := node.parent) and parent.type in (*_WAITS, "parenthesized_expression"):
        node, waited = parent, waited or parent.type in _WAITS
    return node, waited


def is_dropped(node: Node) -> bool:
    parent = node.parent
    is_void = text_of(field(parent, "operator")) == "void"
    return parent is None or parent.type == "expression_statement" or is_void


def is_returned(node: Node) -> bool:
    return node.parent is not None and node.parent.type in ("return_statement", "arrow_function")


def is_read(call: Node, path: str, head: Sightings, graph: ImportGraph, depth: int = 0) -> bool:
    """Whether code outside the tests does more with the value than return it or drop it."""
    node, _ = outermost(call)
    if not is_returned(node):
        return not is_dropped(node)
    function = next((n for n in syntax.ancestors(node) if n.type in syntax.FUNCTIONS), None)
    if function is None or depth == _MAX_RETURNS:
        return False
    if (holder := function.parent) and holder.type == "arguments" and (taker := holder.parent):
        is_asked = text_of(callee(taker)) in _READS_ITS_CALLBACK
        return is_asked or is_read(taker, path, head, graph, depth + 1)
    name = syntax.given_name(function) or text_of(field(field(holder, "left"), "property"))
    callers = _calls_of(name, path, head, graph)
    return any(is_read(other, file, head, graph, depth + 1) for file, other in callers)


def _calls_of(
    name: str, path: str, head: Sightings, graph: ImportGraph
) -> Iterator[tuple[str, Node]]:
    """By its name, or by the one that an importer gives it."""
    files = [path, *sorted(graph.importers.get(path, ()))] if path in graph.files else []
    for file in (file for file in files if not is_test_path(file)):
        code = head.source(file)
        own = (i for i in syntax.imports(code.root) if graph.resolve(file, i.specifier) == path)
        bound = (pair for found in own for pair in found.bindings.items())
        names = {name, *(local for local, export in bound if export in (name, "*", "default"))}
        yield from ((file, call) for call in code.calls if text_of(callee(call)) in names)


def ignores_order(value: Node, path: tuple[str, ...] = ()) -> bool:
    """Whether the array at `path` of this value is sorted, searched, or made a set."""
    node, _ = outermost(value)
    if (parent := node.parent) is None:
        return False
    member, outer = text_of(field(parent, "property")), parent.parent
    if parent.type == "variable_declarator":
        reads = _later_reads(parent)
        is_sorted = bool(reads) and text_of(field(reads[0].parent, "property")) == "sort"
        return bool(reads) and all(
            ignores_order(n, path) for n in reads[: 1 if is_sorted else None]
        )
    if path:
        return member == path[0] and ignores_order(parent, path[1:])
    if outer and (member in _ITEM_BY_ITEM or parent.type == "spread_element"):
        return ignores_order(outer)
    if outer and outer.type in CALLS and parent.type == "arguments":
        return text_of(callee(outer)) == "Set"
    return member in _IGNORES_ORDER


def _later_reads(declarator: Node) -> list[Node]:
    """Empty for a variable that other files may read too."""
    name, statement = text_of(field(declarator, "name")), declarator.parent
    block = statement.parent if statement else None
    found = syntax.find(block, ("identifier", "shorthand_property_identifier")) if block else ()
    return [n for n in found if n.start_byte >= declarator.end_byte and text_of(n) == name]
