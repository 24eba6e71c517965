"""Whether the patch has rewritten the code around an answer, which may then expect the new one."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tree_sitter import Node

from codegenie import GateContext
from codegenie_node.impact.answers.callees import Code
from codegenie_node.impact.answers.neighbours import names_around
from codegenie_node.project.bundled import is_bundle
from codegenie_node.project.paths import is_test_path
from codegenie_node.source import syntax
from codegenie_node.source.syntax import field, text_of
from codegenie_node.testrun.observed import Place

_HOLDERS = ("export_statement", "class_body", *syntax.CLASS_DECLARATIONS)


class _Unit(NamedTuple):
    """A statement at the top of a file, or a member of a class."""

    name: str
    lines: range
    tokens: tuple[str, ...]


def edited_sources(context: GateContext) -> dict[str, str | None]:
    """The head's paths, each with the base's."""
    return {
        change.new: change.old
        for change in context.changes
        if change.new and change.new.endswith(syntax.SOURCE) and change.new in context.head
        if not is_bundle(context.head, change.new)
    }


def is_adapted(context: GateContext, places: Collection[Place], apis: Collection[str]) -> bool:
    """True for an edit to a function with one of the places, to its caller or to its callee.

    A callee must receive the answer or supply an argument. An import, and another name for the
    function in `apis`, adapt nothing.
    """
    ignored = {".", "default", *(word for api in apis for word in re.findall(r"[\w$]+", api))}
    edited = []
    for path, old in edited_sources(context).items():
        if not is_test_path(path):
            before = (
                list(_units(old, context.base.text(old))) if old and old in context.base else []
            )
            after = list(_units(path, context.head.text(path)))
            own = ignored | _imported(path, context.head.text(path))
            own |= _imported(old, context.base.text(old)) if old and before else set()
            known = Counter(_without(unit, own) for unit in before)
            edited += [(path, unit) for unit in after if _without(unit, own) not in known]
    around = [
        (place.file, unit, _involved(context, place, unit))
        for place in places
        if edited and place.file in context.head
        for unit in _units(place.file, context.head.text(place.file))
        if place.line in unit.lines or not place.line
    ]
    return any(
        (path, unit) == (file, near) or unit.name in involved or near.name in unit.tokens
        for path, unit in edited
        for file, near, involved in around
    )


def _involved(context: GateContext, place: Place, unit: _Unit) -> Collection[str]:
    if not place.line:
        return unit.tokens
    return names_around(Code(place.file, context.head.text(place.file)), place.line, place.column)


def _without(unit: _Unit, ignored: Collection[str]) -> tuple[str, ...]:
    return tuple(token for token in unit.tokens if token not in ignored)


def _imported(path: str, text: str) -> set[str]:
    imports = syntax.imports(syntax.parse(path, text))
    return {
        name for found in imports if syntax.package_name(found.specifier) for name in found.bindings
    }


def _units(path: str, text: str) -> Iterator[_Unit]:
    pending = syntax.parts(syntax.parse(path, text))
    while pending:
        node = pending.pop()
        if node.type in _HOLDERS:
            pending += syntax.parts(node)
        elif node.type == "export_clause" or _is_wiring(node):
            continue
        elif (
            listed := field(next(iter(syntax.parts(node)), None), "right")
        ) and listed.type == "object":
            pending += [part for part in syntax.parts(listed) if part.named_child_count]
        else:
            lines = range(syntax.line_of(node), node.end_point[0] + 2)
            yield _Unit(_name(node), lines, syntax.tokens(node))


def _is_wiring(node: Node) -> bool:
    """A statement that only imports."""
    if node.type == "import_statement":
        return True
    values = [
        field(part, "value") for part in syntax.parts(node) if part.type == "variable_declarator"
    ]
    return bool(values) and all(
        re.fullmatch(r"require\([^()]*\)[\w$.]*", text_of(value)) for value in values
    )


def _name(node: Node) -> str:
    first = next(iter(syntax.parts(node)), None)
    assigned = text_of(field(field(first, "left"), "property"))
    return syntax.name_of(node) or syntax.name_of(first) or assigned
