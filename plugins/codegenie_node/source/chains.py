"""The way from an import to a value, such as `express().get("/", (req) => req.param)`."""

import json
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from tree_sitter import Node

from codegenie_node.source import syntax
from codegenie_node.source.scopes import Scopes
from codegenie_node.source.syntax import field, parts, text_of

_PLAIN = ("string", "number", "true", "false", "null", "undefined", "regex")
_MAX_LITERAL = 2000


class Step(NamedTuple):
    kind: Literal["get", "call", "new", "await", "callback"]
    name: str = ""
    """The member for `get`. For `callback`, the name of the parameter that receives the value."""
    arguments: tuple[str | None, ...] = ()
    """Each as JavaScript that needs no variable, or None where it is only known at run time."""


@dataclass(frozen=True)
class Chain:
    specifier: str
    origin: str
    """The file that has the import."""
    loader: Literal["import", "require", "dynamic"]
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> "Chain":
        return replace(self, steps=(*self.steps, step))

    def up_to(self, count: int) -> "Chain":
        return replace(self, steps=self.steps[:count])

    @property
    def package(self) -> str:
        """As it is imported, which may be an alias."""
        return syntax.package_name(self.specifier) or ""

    @property
    def is_static(self) -> bool:
        """Whether its value can be had without a call."""
        return all(step.kind == "get" for step in self.steps)

    @property
    def names(self) -> tuple[str, ...]:
        """The same for two chains that differ only in their arguments."""
        return (self.package, *(s.name if s.kind == "get" else s.kind for s in self.steps))

    def __str__(self) -> str:
        text = self.specifier
        for number, step in enumerate(self.steps):
            if step.kind == "get" and (number or step.name != "default" or len(self.steps) == 1):
                text += f".{step.name}"
            elif step.kind in ("call", "new"):
                text = f"new {text}()" if step.kind == "new" else f"{text}()"
            elif step.kind == "callback":
                text = step.name or "its argument"
        return text


def literal(node: Node, scopes: Scopes, depth: int = 4) -> str | None:
    """The expression as code that stands alone. A function becomes one that does nothing."""
    # An object in a variable may have been changed since it was made.
    inline, node = syntax.unwrap(node), scopes.only_value(node)
    if node.type in syntax.FUNCTIONS:
        count = len(parts(field(node, "parameters"))) or int(bool(field(node, "parameter")))
        return f"function ({', '.join(f'p{n}' for n in range(count))}) {{}}"
    if node.type in _PLAIN or syntax.string_value(node) is not None:
        return text_of(node) if node.end_byte - node.start_byte <= _MAX_LITERAL else None
    if node != inline or not depth or node.type not in ("array", "object"):
        return None
    items = [_item(part, scopes, depth - 1) for part in parts(node)]
    if None in items:
        return None
    text = ", ".join(filter(None, items))
    return f"[{text}]" if node.type == "array" else f"{{{text}}}"


def _item(node: Node, scopes: Scopes, depth: int) -> str | None:
    if node.type == "shorthand_property_identifier":
        key, value = text_of(node), literal(node, scopes, depth)
    elif node.type == "pair" and (given := field(node, "value")):
        key, value = syntax.name_of(node), literal(given, scopes, depth)
    else:
        return None if node.type == "method_definition" else literal(node, scopes, depth)
    return None if value is None or key.startswith("[") else f"{json.dumps(key)}: {value}"
