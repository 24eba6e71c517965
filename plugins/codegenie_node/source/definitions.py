"""Which of the project's own functions an expression means, in its file or in another."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from codegenie_node.project.paths import COMPONENTS
from codegenie_node.source import syntax
from codegenie_node.source.components import only_scripts
from codegenie_node.source.graph import ImportGraph
from codegenie_node.source.scopes import Scopes
from codegenie_node.source.syntax import field, parts, text_of

WHOLE = "*"
"""The name of the export that is `module.exports` itself."""
_CLASSES = ("class", *syntax.CLASS_DECLARATIONS)
_MAX_HOPS = 12


class SourceFile:
    def __init__(self, path: str, text: str) -> None:
        is_component = path.endswith(COMPONENTS)
        self.path, self.text = path, only_scripts(path, text) if is_component else text
        self.root = syntax.parse(f"{path}.ts" if is_component else path, self.text)
        self.scopes = Scopes(self.root)
        self.imports = [
            found
            for found in syntax.imports(self.root)
            if not any(child.type == "type" for child in found.node.children)
        ]

    @cached_property
    def imported(self) -> dict[Node, tuple[str, str]]:
        """The specifier and the export behind each `require()`, and each name that is imported."""
        return {
            node: (found.specifier, export)
            for found in self.imports
            for local, export in found.bindings.items()
            for node in self.scopes.reads(local, found.node)
        } | {found.node: (found.specifier, WHOLE) for found in self.imports}

    @cached_property
    def exports(self) -> dict[str, Node]:
        return dict(pair for statement in parts(self.root) for pair in _exported(statement))

    @cached_property
    def calls(self) -> dict[str, list[Node]]:
        """By the last name of what is called."""
        found: dict[str, list[Node]] = {}
        for call in syntax.find(self.root, ("call_expression",)):
            callee = field(call, "function")
            found.setdefault(text_of(field(callee, "property") or callee), []).append(call)
        return found

    @cached_property
    def classes(self) -> dict[str, Node]:
        declared = (field(node, "declaration") or node for node in parts(self.root))
        return {syntax.name_of(node): node for node in declared if node.type in _CLASSES}


class Value(NamedTuple):
    file: SourceFile
    node: Node
    """The file's root stands for the module."""


class Definitions:
    def __init__(self, graph: ImportGraph) -> None:
        self._graph = graph
        self._files: dict[str, SourceFile] = {}

    def file(self, path: str) -> SourceFile:
        if path not in self._files:
            self._files[path] = SourceFile(path, self._graph.snapshot.text(path))
        return self._files[path]

    def function(self, at: Value) -> Value | None:
        """For a class, its constructor."""
        found = self._whole(self._value(at, _MAX_HOPS), _MAX_HOPS)
        if found and found.node.type in _CLASSES:
            found = self._member(found, "constructor", _MAX_HOPS)
        return found if found and found.node.type in syntax.FUNCTIONS else None

    def callbacks(self, at: Value, depth: int = 3) -> Iterator[Value]:
        """Also those in a list, in a wrapper such as `catchErrors(handler)`, or from a factory."""
        found = self._whole(self._value(at, _MAX_HOPS), _MAX_HOPS)
        if found and found.node.type in syntax.FUNCTIONS:
            yield found
        elif found and depth:
            for node in _wrapped(found.node):
                yield from self.callbacks(Value(found.file, node), depth - 1)
            callee = field(found.node, "function")
            if factory := callee and self.function(Value(found.file, callee)):
                for node in _results(factory.node):
                    yield from self.callbacks(Value(factory.file, node), depth - 1)

    def calls_to(self, function: Value) -> Iterator[Value]:
        """Those by its own name, in its file and in the files that import that."""
        node, path = function.node, function.file.path
        name = syntax.given_name(node) or exported_as(field(node.parent, "left"))
        paths = (path, *sorted(self._graph.importers.get(path, ()))) if name else ()
        for file in (self.file(p) for p in paths if name in self._graph.snapshot.text(p)):
            for call in file.calls.get(name, ()):
                if self.function(Value(file, field(call, "function") or call)) == function:
                    yield Value(file, call)

    def _value(self, at: Value, hops: int) -> Value | None:
        file, node = at.file, syntax.unwrap(at.node)
        if hops <= 0:
            return None
        if node in file.imported:
            specifier, export = file.imported[node]
            path = self._graph.resolve(file.path, specifier)
            module = Value(self.file(path), self.file(path).root) if path else None
            return module if export == WHOLE else self._member(module, export, hops - 1)
        if node.type == "member_expression" and (owner := field(node, "object")):
            holder = self._value(Value(file, owner), hops - 1)
            return self._member(holder, text_of(field(node, "property")), hops - 1)
        if node.type == "this":
            inner = next((n for n in syntax.ancestors(node) if n.type in _CLASSES), None)
        elif node.type == "new_expression":
            inner = field(node, "constructor")
        elif node.type in ("identifier", "shorthand_property_identifier"):
            held = file.scopes.only_value(node)
            inner = held if held != node else file.classes.get(text_of(node))
        else:
            return Value(file, node)
        return self._value(Value(file, inner), hops - 1) if inner else None

    def _whole(self, value: Value | None, hops: int) -> Value | None:
        """What `module.exports` is set to, in place of the module."""
        while value and value.node == value.file.root and WHOLE in value.file.exports:
            hops -= 1
            value = self._value(Value(value.file, value.file.exports[WHOLE]), hops)
        return value

    def _member(self, owner: Value | None, name: str, hops: int) -> Value | None:
        if owner and owner.node == owner.file.root:
            if name in owner.file.exports:
                return self._value(Value(owner.file, owner.file.exports[name]), hops - 1)
            if name == "default":
                return owner
            owner = self._whole(owner, hops)
        if owner is None or owner.node.type not in ("object", *_CLASSES):
            return None
        for part in parts(field(owner.node, "body") or owner.node):
            if (syntax.name_of(part) or text_of(part)) == name:
                return self._value(Value(owner.file, field(part, "value") or part), hops - 1)
        return None


def exported_as(target: Node | None) -> str:
    """The export that an assignment to this sets, if any."""
    if text_of(target) == "module.exports":
        return WHOLE
    is_export = target and text_of(field(target, "object")) in ("exports", "module.exports")
    return member_name(target) if target and is_export else ""


def member_name(node: Node) -> str:
    if node.type == "subscript_expression":
        return syntax.string_value(field(node, "index")) or ""
    return text_of(field(node, "property"))


def _exported(statement: Node) -> Iterator[tuple[str, Node]]:
    if statement.type == "expression_statement":
        for node in parts(statement):
            if (name := exported_as(field(node, "left"))) and (value := field(node, "right")):
                yield name, value
    elif statement.type == "export_statement" and not field(statement, "source"):
        declared = field(statement, "declaration") or field(statement, "value")
        if declared is None:
            for node in syntax.find(statement, ("export_specifier",)):
                local = field(node, "name") or node
                yield text_of(field(node, "alias") or local), local
        elif any(child.type == "default" for child in statement.children):
            yield "default", declared
        elif field(declared, "name"):
            yield syntax.name_of(declared), declared
        else:
            yield from ((syntax.name_of(n), field(n, "value") or n) for n in parts(declared))


def _results(function: Node) -> list[Node]:
    body = field(function, "body")
    if body is None or body.type != "statement_block":
        return [body] if body else []
    return [node for part in parts(body) if part.type == "return_statement" for node in parts(part)]


def _wrapped(node: Node) -> list[Node]:
    if node.type == "array":
        return parts(node)
    given, callee = syntax.arguments(node), field(node, "function")
    if text_of(field(callee, "property")) == "bind" and (bound := field(callee, "object")):
        return [bound] if len(given) < 2 else []
    return given[:1] if callee else []
