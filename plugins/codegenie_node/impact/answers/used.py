"""Whether the project uses the part of an answer that differs, and where."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from codegenie_node.impact.answers import destination
from codegenie_node.impact.answers.differences import MISSING, Difference
from codegenie_node.impact.answers.sightings import Seen, Sightings
from codegenie_node.project.paths import is_test_path
from codegenie_node.source import syntax
from codegenie_node.source.graph import ImportGraph
from codegenie_node.source.syntax import field, text_of
from codegenie_node.testrun.observed import ENVIRONMENT, Place

_FALSY = frozenset({MISSING, "null", "false", "0", "NaN", '""', "0n"})
_CONDITIONS = ("if_statement", "ternary_expression", "while_statement", "do_statement")
_CALLBACK = re.compile(r"(?i)cb|\w*callback|done|next")
_WORD = re.compile(r"[A-Za-z_$][\w$-]*")


def may_be_used(difference: Difference, seen: Seen, head: Sightings, graph: ImportGraph) -> bool:
    """What the code alone tells. For a whole answer, that settles it."""
    if difference.base.failed != difference.head.failed:
        return True
    if difference.effect:
        return bool(_readers_of_effect(difference, seen, head, graph))
    if (call := head.call_node(seen)) is None:
        return False
    node, waited = destination.outermost(call)
    has_callback = not waited and difference.head.ending != "returned"
    if destination.is_dropped(node) and not difference.head.failed:
        return has_callback and difference.before != "returned" and _takes_a_function(call)
    if difference.path:
        if (array := difference.reordered) is not None and destination.ignores_order(call, array):
            return False
        files = _around(seen, head, graph)
        return difference.is_data or all(any(_mentions(n, files, head)) for n in difference.names)
    if difference.before == "returned":  # and now it is a promise
        return not waited and not destination.is_returned(node)
    was_nothing = difference.before == MISSING and not (has_callback and _calls_back(call))
    if was_nothing and not destination.is_read(call, head.place_of(seen).file, head, graph):
        return False
    if _is_condition(node):
        return (difference.before in _FALSY) != (difference.after in _FALSY)
    return {difference.before, difference.after} != {MISSING, "null"}


def readers(difference: Difference, seen: Seen, head: Sightings, graph: ImportGraph) -> list[Place]:
    """For a part of an answer, from a run that traced it."""
    if difference.effect:
        return _readers_of_effect(difference, seen, head, graph)
    path, is_added = difference.path, difference.before == MISSING
    is_copied, places = False, []
    for read in seen.call.reads:
        if read.path == path:
            is_copied = is_copied or read.how == "copied"
            counts = read.how in ("read", "listed") or (read.how == "passed" and not is_added)
        else:
            is_gone = difference.after == MISSING
            counts = read.path == path[:-1] and (is_gone or (is_added and read.how == "listed"))
        if counts:
            places.append(head.origin(seen, read.place))
    if places or is_added or not difference.is_data:
        return places
    # The tests may have stopped short of the code that reads it.
    named = _spelled_out(difference, _around(seen, head, graph), head)
    return [p for p in named if is_copied or head.ran(p.file, p.line, p.column) is False]


def _readers_of_effect(
    difference: Difference, seen: Seen, head: Sightings, graph: ImportGraph
) -> list[Place]:
    """The project holds the real object, so only its code can tell what it reads."""
    if difference.effect == ENVIRONMENT:
        return _spelled_out(difference, sorted(graph.files), head)
    if difference.before == MISSING:
        return []
    if (call := head.call_node(seen)) is None:
        return []
    places = _spelled_out(difference, _around(seen, head, graph), head)
    if difference.effect != "this":
        number = int(difference.effect.rpartition(" ")[2])
        given = syntax.arguments(call)[number - 1 : number]
        return [] if all(node.type in ("object", "array") for node in given) else places
    if len(difference.path) > 1:
        return places
    # One short name, such as `size`, may well be another object's.
    owner = re.findall(r"[\w$]+", re.sub(r"(?s)(\.\s*[\w$]+\s*)?\(.*", "", text_of(call)))[-1:]
    return [place for place in places if owner == [_owner_at(place, head)]]


def _owner_at(place: Place, head: Sightings) -> str:
    """The name before the dot."""
    code = head.source(place.file)
    before = code.text[code.offset(place.line, 0) : code.offset(place.line, place.column)]
    return re.split(r"[^\w$]", before.rstrip("?."))[-1]


def _spelled_out(difference: Difference, files: Sequence[str], head: Sightings) -> list[Place]:
    """Where the last name of its path is read, if these files read all of them."""
    names = difference.names
    if not names or not all(any(_mentions(name, files, head)) for name in names):
        return []
    return list(_mentions(names[-1], files, head))


def _around(seen: Seen, head: Sightings, graph: ImportGraph) -> list[str]:
    """The file that made the call, and those that import it."""
    path = head.place_of(seen).file
    return [path, *sorted(graph.importers.get(path, ()))] if path in graph.files else []


def _takes_a_function(call: Node) -> bool:
    return any(n.type in (*syntax.FUNCTIONS, "identifier") for n in syntax.arguments(call)[-1:])


def _calls_back(call: Node) -> bool:
    last = syntax.arguments(call)[-1:]
    return any(n.type in syntax.FUNCTIONS or _CALLBACK.fullmatch(text_of(n)) for n in last)


def _is_condition(node: Node) -> bool:
    parent = node.parent
    if parent is None:
        return False
    operator = text_of(field(parent, "operator"))
    if operator in ("&&", "||"):
        return _is_condition(destination.outermost(parent)[0])
    return operator == "!" or (parent.type in _CONDITIONS and field(parent, "condition") == node)


def _mentions(name: str, files: Sequence[str], head: Sightings) -> Iterator[Place]:
    """Where they read a property of that name."""
    for file in files if _WORD.fullmatch(name) else ():
        code = head.source(file)
        if is_test_path(file) or name not in code.text:
            continue
        for found in re.finditer(rf"(?<![\w$]){re.escape(name)}(?![\w$])", code.text):
            node = code.root.descendant_for_byte_range(*found.span())
            if node and _is_read(node):
                yield Place(file, syntax.line_of(node), node.start_point[1])


def _is_read(name: Node) -> bool:
    node = name.parent if name.type == "string_fragment" and name.parent else name
    parent = node.parent
    if parent is None or node.type == "shorthand_property_identifier_pattern":
        return parent is not None
    if parent.type == "pair_pattern":
        return field(parent, "key") == node
    is_member = node == field(parent, "property") or (
        node != name and node == field(parent, "index")
    )
    is_written = (
        parent.parent is not None
        and parent.parent.type == "assignment_expression"
        and field(parent.parent, "left") == parent
    )
    return is_member and not is_written and field(parent.parent, "function") != parent
