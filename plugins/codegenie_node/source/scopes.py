"""Which mentions of a name in one file mean the same variable."""

from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from codegenie_node.source import syntax
from codegenie_node.source.syntax import field, text_of
from codegenie_node.source.uses import declared_in

_NAMES = ("identifier", "shorthand_property_identifier")
_TYPES = ("type_annotation", "type_arguments", "implements_clause", *syntax.TYPE_DECLARATIONS)
_DECLARING = {
    "variable_declarator": "name",
    "function_declaration": "name",
    "required_parameter": "pattern",
    "optional_parameter": "pattern",
    "arrow_function": "parameter",
    "pair_pattern": "value",
    "assignment_pattern": "left",
    "assignment_expression": "left",
}
_CLASSES = ("class", *syntax.CLASS_DECLARATIONS)


class Scopes:
    def __init__(self, root: Node) -> None:
        self.root = root
        self._names: dict[str, list[Node]] = defaultdict(list)
        self._fields: dict[str, list[Node]] = defaultdict(list)
        self._declared: dict[int, set[str]] = {}
        for node in syntax.walk(root, skip=("import_statement", *_TYPES)):
            if node.type in _NAMES:
                self._names[text_of(node)].append(node)
            elif node.type == "this" and node.parent and node.parent.type == "member_expression":
                self._fields[text_of(field(node.parent, "property"))].append(node.parent)

    def reads(self, name: str, at: Node) -> Iterator[Node]:
        """Each place that takes the value of the variable which `name` means at `at`."""
        return (node for node in self._mentions(name, at) if not _is_written(node))

    def values(self, name: str, at: Node) -> list[Node]:
        """All that is ever put into that variable. A parameter stands for itself."""
        holders = (node.parent for node in self._mentions(name, at) if _is_written(node))
        return [
            field(holder, "value") or field(holder, "right") or holder
            for holder in holders
            if holder and (holder.type != "variable_declarator" or field(holder, "value"))
        ]

    def only_value(self, node: Node) -> Node:
        """What a variable that is set just once holds. Any other expression is its own value."""
        node = syntax.unwrap(node)
        if node.type not in _NAMES:
            return node
        written = [m.parent for m in self._mentions(text_of(node), node) if _is_written(m)]
        if len(written) != 1 or (holder := written[0]) is None:
            return node
        if holder.type == "function_declaration":
            return holder
        value = field(holder, "value") if holder.type == "variable_declarator" else None
        return syntax.unwrap(value) if value else node

    def field_reads(self, name: str, at: Node) -> Iterator[Node]:
        """Each read of `this.name` in the class around `at`, or outside all classes."""
        owner = _class_of(at)
        return (n for n in self._fields[name] if _class_of(n) == owner and not _is_written(n))

    def _mentions(self, name: str, at: Node) -> Iterator[Node]:
        scope = self._scope(name, at)
        for node in self._names.get(name, ()):
            inside = scope.start_byte <= node.start_byte < scope.end_byte
            if inside and self._scope(name, node) == scope:
                yield node

    def _scope(self, name: str, at: Node) -> Node:
        for node in syntax.ancestors(at):
            if node.id not in self._declared:
                self._declared[node.id] = set(declared_in(node))
            if name in self._declared[node.id]:
                return node
        return self.root


def _is_written(node: Node) -> bool:
    parent = node.parent
    return bool(parent and parent.type in _DECLARING) and (
        field(parent, _DECLARING[parent.type if parent else ""]) == node
    )


def _class_of(node: Node) -> Node | None:
    return next((above for above in syntax.ancestors(node) if above.type in _CLASSES), None)
