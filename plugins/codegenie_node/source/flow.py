"""Follows what a file imports through its variables, calls and callbacks, to each use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from codegenie_node.project.paths import is_test_path
from codegenie_node.source import syntax
from codegenie_node.source.chains import Chain, Step, literal
from codegenie_node.source.definitions import (
    WHOLE,
    Definitions,
    SourceFile,
    Value,
    exported_as,
    member_name,
)
from codegenie_node.source.syntax import field, parts, text_of

Role = Literal["import", "call", "read", "test", "write", "pass"]
"""`test` asks whether the value is there, `write` puts the project's own in its place, and `pass`
gives it to something that needs a function."""
_NEEDS_A_FUNCTION = ("promisify", "callbackify", "map", "flatMap", "forEach", "filter", "sort")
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

    def __init__(
        self, file: SourceFile, definitions: Definitions, flow_of: Callable[[str], "Flow"]
    ) -> None:
        """`flow_of` is given the path of another file that a value is handed to."""
        self.file, self.scopes = file, file.scopes
        self._definitions, self._flow_of = definitions, flow_of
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
        elif node == field(parent, "object") and (name := member_name(parent)):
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
            if any(c.type in ("accessibility_modifier", "readonly") for c in pattern.children):
                self._into_field(text_of(field(pattern, "pattern")), pattern, chain, optional)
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
            self._hand(given[0], 0, _awaited(callee.up_to(-1)), optional)
            return
        values = tuple(literal(argument, self.scopes) for argument in given)
        if (listed := field(call, "arguments")) and listed.type != "arguments":
            values = (None,)  # a tagged template
        chain = callee.then(Step("new" if call.type == "new_expression" else "call", "", values))
        self._note(call, chain, "call", optional)
        values_given = (Value(self.file, argument) for argument in given)
        for function in (f for value in values_given for f in self._definitions.callbacks(value)):
            for parameter in _parameters(function.node) if self._may_enter(function) else ():
                name = field(parameter, "pattern") or parameter
                step = Step("callback", text_of(name) if name.type == "identifier" else "")
                self._flow_of(function.file.path).bind(parameter, chain.then(step), optional)
        self.follow(call, chain, optional)

    def _hand(self, callee: Node, position: int, chain: Chain, optional: bool) -> None:
        """Follows an argument into one of the project's own functions."""
        if _is_data(chain) and self.scopes.only_value(callee).type not in syntax.FUNCTIONS:
            return
        function = self._definitions.function(Value(self.file, callee))
        if function and self._may_enter(function):
            receiver = next(iter(_parameters(function.node)[position:]), None)
            self._flow_of(function.file.path).bind(receiver, chain, optional)

    def _give_back(self, result: Node, chain: Chain, optional: bool) -> None:
        """Follows what a function such as `getClient` returns to its callers."""
        function = next((n for n in syntax.ancestors(result) if n.type in syntax.FUNCTIONS), None)
        if function and not _is_data(chain):
            several = len(list(syntax.find(function, ("return_statement",)))) > 1
            for call in self._definitions.calls_to(Value(self.file, function)):
                self._flow_of(call.file.path).follow(call.node, chain, optional or several)

    def _may_enter(self, function: Value) -> bool:
        """What a test hands to the source is no use that the source makes."""
        return is_test_path(function.file.path) or not is_test_path(self.file.path)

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
                self._into_field(member_name(target), target, chain, optional)
            elif name := exported_as(target):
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
            if parent.type == "return_statement" or node == field(parent, "body"):
                self._give_back(node, chain, optional)
            call = parent.parent if parent.type == "arguments" else None
            callee = field(call, "function") or field(call, "constructor")
            if callee and node in (given := parts(parent)):
                self._hand(callee, given.index(node), chain, optional)
                name = text_of(field(callee, "property") or callee)
                if name in _NEEDS_A_FUNCTION and given == [node]:
                    self._note(node, chain, "pass", optional)


def _parameters(function: Node) -> list[Node]:
    lone = field(function, "parameter")
    return [lone] if lone else parts(field(function, "parameters"))


def _is_data(chain: Chain) -> bool:
    """Such as what `parse(text)` gives, or `req.body`. It isn't followed far, as an `app` is."""
    steps = [step for step in chain.steps if step.kind != "await"]
    if chain.is_static or steps[-1].kind in ("new", "callback"):
        return False
    name = steps[-2].name if len(steps) > 1 else "default"
    makes = name == "default" or name.startswith(("create", "connect"))
    return steps[-1].kind == "get" or (None in steps[-1].arguments and not makes)


def _awaited(chain: Chain) -> Chain:
    return chain.then(Step("await")) if chain.steps else chain


def _export_holding(node: Node, parent: Node) -> str:
    if parent.type == "export_statement":
        return "default"
    if parent.type == "export_specifier":
        return text_of(field(parent, "alias") or node)
    holder = parent.parent if parent.type == "pair" else parent
    if holder and holder.type == "object" and exported_as(field(holder.parent, "left")) == WHOLE:
        return syntax.name_of(parent) if parent.type == "pair" else text_of(node)
    return ""
