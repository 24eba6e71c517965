"""Follows what a file imports through its variables, calls and callbacks, to each use."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from codegenie_node.source import syntax
from codegenie_node.source.chains import Chain, Step, literal
from codegenie_node.source.scopes import Scopes
from codegenie_node.source.syntax import field, parts, text_of

Role = Literal["import", "call", "read", "test", "write"]
"""`test` asks whether the value is there, and `write` puts the project's own in its place."""
WHOLE = "*"
"""The name of the export that is `module.exports` itself."""
_MAX_STEPS = 12
_MAX_VISITS = 8
_SAME_VALUE = syntax.CASTS | {
    "parenthesized_expression",
    "non_null_expression",
    "satisfies_expression",
}
_CONDITIONS = ("if_statement", "ternary_expression", "while_statement")
_ABSENT = ("undefined", "null")
_TYPE_PLACES = ("type_query", "nested_type_identifier", "nested_identifier")


@dataclass(frozen=True)
class Mention:
    node: Node
    chain: Chain
    role: Role
    optional: bool
    """The value is one of several that the code may have at this place."""


class Flow:
    """One file. Give it the imports to follow, then read `mentions` and `exports`."""

    def __init__(self, root: Node) -> None:
        self.scopes = Scopes(root)
        self.mentions: list[Mention] = []
        self.exports: list[tuple[str, Chain, bool]] = []
        self._visits: dict[int, set[Chain]] = {}

    def follow(self, node: Node, chain: Chain, optional: bool = False) -> None:
        """`node` is an expression whose value is `chain`."""
        seen = self._visits.setdefault(node.id, set())
        parent = node.parent
        if not parent or chain in seen or len(seen) >= _MAX_VISITS or parent.type in _TYPE_PLACES:
            return
        seen.add(chain)
        if parent.type in _SAME_VALUE:
            self.follow(parent, chain, optional)
        elif parent.type == "await_expression":
            self.follow(parent, _awaited(chain), optional)
        elif node == field(parent, "object") and (name := _member_name(parent)):
            if field(parent, "optional_chain"):
                self._note(node, chain, "test", optional)
            if len(chain.steps) < _MAX_STEPS:
                self.follow(parent, chain.then(Step("get", name)), optional)
        elif node in (field(parent, "function"), field(parent, "constructor")):
            self._call(parent, chain, optional or any(c.type == "?." for c in parent.children))
        elif not self._stored(node, parent, chain, optional):
            self._operand(node, parent, chain, optional)

    def bind(self, pattern: Node | None, chain: Chain, optional: bool = False) -> None:
        """`pattern` is a name or a destructuring that receives `chain`."""
        if pattern is None:
            return
        if pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
            several = len(self.scopes.values(text_of(pattern), pattern)) > 1
            for node in self.scopes.reads(text_of(pattern), pattern):
                self.follow(node, chain, optional or several)
        elif pattern.type in ("required_parameter", "optional_parameter"):
            self.bind(field(pattern, "pattern"), chain, optional)
        elif pattern.type in ("assignment_pattern", "object_assignment_pattern"):
            self.bind(field(pattern, "left"), chain, True)
        elif pattern.type == "object_pattern":
            for part in parts(pattern):
                key = syntax.name_of(part) or text_of(field(part, "left") or part)
                if part.type != "rest_pattern" and not key.startswith("["):
                    self.bind(field(part, "value") or part, chain.then(Step("get", key)), optional)

    def _note(self, node: Node, chain: Chain, role: Role, optional: bool) -> None:
        self.mentions.append(Mention(node, chain, role, optional))

    def _call(self, call: Node, callee: Chain, optional: bool) -> None:
        given = syntax.arguments(call)
        if callee.names[-1] == "then" and given:
            self.bind(next(self._parameters(given[0]), None), _awaited(callee.up_to(-1)), optional)
            return
        values = tuple(literal(argument, self.scopes) for argument in given)
        if (listed := field(call, "arguments")) and listed.type != "arguments":
            values = (None,)  # a tagged template
        chain = callee.then(Step("new" if call.type == "new_expression" else "call", "", values))
        self._note(call, chain, "call", optional)
        for argument in given:
            for parameter in self._parameters(argument):
                name = field(parameter, "pattern") or parameter
                step = Step("callback", text_of(name) if name.type == "identifier" else "")
                self.bind(parameter, chain.then(step), optional)
        self.follow(call, chain, optional)

    def _parameters(self, function: Node) -> Iterator[Node]:
        function = self.scopes.only_value(function)
        if function.type in syntax.FUNCTIONS:
            lone = field(function, "parameter")
            yield from [lone] if lone else parts(field(function, "parameters"))

    def _stored(self, node: Node, parent: Node, chain: Chain, optional: bool) -> bool:
        """Follows the value into a variable, a field or an export, if that is where it goes."""
        if parent.type == "variable_declarator":
            self.bind(field(parent, "name"), chain, optional)
            statement = parent.parent.parent if parent.parent else None
            if statement and statement.type == "export_statement":
                self.exports.append((syntax.name_of(parent), chain, optional))
        elif parent.type in ("public_field_definition", "field_definition"):
            self._into_field(syntax.name_of(parent), parent, chain, optional)
        elif parent.type in syntax.ASSIGNMENTS and node == field(parent, "left"):
            self._note(node, chain, "write", optional)
        elif parent.type == "assignment_expression" and (target := field(parent, "left")):
            if text_of(field(target, "object")) == "this":
                self._into_field(_member_name(target), target, chain, optional)
            elif name := _exported_as(target):
                self.exports.append((name, chain, optional))
            self.bind(target, chain, optional)
            self.follow(parent, chain, optional)
        else:
            if name := _export_holding(node, parent):
                self.exports.append((name, chain, optional))
            return False
        return True

    def _into_field(self, name: str, at: Node, chain: Chain, optional: bool) -> None:
        for node in self.scopes.field_reads(name, at):
            self.follow(node, chain, optional)

    def _operand(self, node: Node, parent: Node, chain: Chain, optional: bool) -> None:
        operator = text_of(field(parent, "operator"))
        is_condition = parent.type in _CONDITIONS and node == field(parent, "condition")
        is_compared = "=" in operator and any(part.type in _ABSENT for part in parts(parent))
        if is_condition or is_compared or operator in ("!", "typeof", "delete", "&&", "in"):
            if operator == "in" and (name := syntax.string_value(field(parent, "left"))):
                chain = chain.then(Step("get", name))
            self._note(node, chain, "test", optional)
        elif operator in ("||", "??") or parent.type == "ternary_expression":
            if node == field(parent, "left"):
                self._note(node, chain, "test", optional)
            self.follow(parent, chain, True)
        elif parent.type != "expression_statement":
            self._note(node, chain, "read", optional)
            callee = field(parent.parent, "function") if parent.type == "arguments" else None
            if callee and node in (given := parts(parent)):
                receivers = list(self._parameters(callee))[given.index(node) :]
                self.bind(next(iter(receivers), None), chain, optional)


def _awaited(chain: Chain) -> Chain:
    return chain.then(Step("await")) if chain.steps else chain


def _member_name(node: Node) -> str:
    if node.type == "subscript_expression":
        return syntax.string_value(field(node, "index")) or ""
    return text_of(field(node, "property"))


def _exported_as(target: Node | None) -> str:
    if text_of(target) == "module.exports":
        return WHOLE
    is_export = target and text_of(field(target, "object")) in ("exports", "module.exports")
    return _member_name(target) if target and is_export else ""


def _export_holding(node: Node, parent: Node) -> str:
    if parent.type == "export_statement":
        return "default"
    if parent.type == "export_specifier":
        return text_of(field(parent, "alias") or node)
    holder = parent.parent if parent.type == "pair" else parent
    if holder and holder.type == "object" and _exported_as(field(holder.parent, "left")) == WHOLE:
        return syntax.name_of(parent) if parent.type == "pair" else text_of(node)
    return ""
