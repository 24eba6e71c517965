"""Uses that one file's syntax shows: its imports of a package, and the names that they bind."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tree_sitter import Node

from codegenie import CodegenieError, Snapshot
from codegenie.ext import one_line
from codegenie_node.project.manifest import MANIFEST, manifests
from codegenie_node.project.spec import parse_spec
from codegenie_node.project.typings import described_by
from codegenie_node.source import syntax
from codegenie_node.source.syntax import package_name

_NAME = re.compile(r"(@[\w.~-]+/)?[\w~-][\w.~-]*", re.ASCII)
Method = Literal["scip", "imports"]
Position = tuple[int, int]
"""A line and a column from 0. The column counts UTF-16 units, as the compiler does."""
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier")
_BOUND_NAMES = ("identifier", "shorthand_property_identifier_pattern")
_MEMBERS = ("member_expression", "nested_type_identifier", "nested_identifier")
_PATTERNS = ("object_pattern", "array_pattern", "rest_pattern", "formal_parameters")
_PATTERN_FIELDS = {
    "required_parameter": "pattern",
    "optional_parameter": "pattern",
    "pair_pattern": "value",
    "assignment_pattern": "left",
    "object_assignment_pattern": "left",
}
_NAMES_A_MODULE = ("mock", "doMock", "unmock", "requireActual", "importActual")
_LOADERS = frozenset(
    {"require.resolve", *(f"{tool}.{name}" for tool in ("jest", "vi") for name in _NAMES_A_MODULE)}
)


class Target(NamedTuple):
    name: str
    imported_as: frozenset[str]

    def is_meant_by(self, specifier: str) -> bool:
        return package_name(specifier) in self.imported_as


def target_of(snapshot: Snapshot, package: str) -> Target:
    if not _NAME.fullmatch(package):
        raise CodegenieError(
            f"{one_line(package)!r} is not a package's name.",
            "Give it without a version or a path, such as lodash or @scope/name.",
        )
    if MANIFEST not in snapshot:
        raise CodegenieError(f"There is no {MANIFEST} here.", "Name the project's folder.")
    declared = [item for manifest in manifests(snapshot) for item in manifest.dependencies.items()]
    aliases = {name for name, spec in declared if parse_spec(spec).alias == package}
    return Target(package, frozenset({package, described_by(package), *aliases}))


@dataclass(frozen=True, order=True)
class PackageUse:
    path: str
    line: int
    symbol: str
    """Such as `Client.send`. For the module as a whole, the name that it is imported by."""
    source: str
    """The line, printable and cut to length."""


@dataclass(frozen=True)
class Uses:
    package: str
    method: Method
    reason: str | None
    """Why the method is `imports`."""
    uses: tuple[PackageUse, ...]
    notes: tuple[str, ...] = ()
    """What may be missing, and why."""


@dataclass
class Imported:
    symbols: dict[Position, str] = field(default_factory=dict)
    qualifiers: set[Position] = field(default_factory=set)
    """Names that are no use in themselves, as `core` in `core.info` and in `* as core`."""


def imported_uses(path: str, text: str, target: Target) -> Imported:
    found = Imported()
    if not any(name in text for name in target.imported_as):
        return found
    root, lines = syntax.parse(path, text), text.encode(errors="replace").split(b"\n")

    def position(node: Node) -> Position:
        row, column = node.start_point
        return row, len(lines[row][:column].decode(errors="replace").encode("utf-16-le")) // 2

    imports = [loaded for loaded in syntax.imports(root) if target.is_meant_by(loaded.specifier)]
    for node, symbol in (*_mocks(root, target), *(u for i in imports for u in _in_import(i))):
        found.symbols[position(node)] = symbol
    for loaded in imports:
        bound = syntax.find(_declarator(loaded) or loaded.node, ("identifier",))
        whole = (node for node in bound if loaded.bindings.get(syntax.text_of(node)) == "*")
        found.qualifiers.update(map(position, whole))
        for node, export in _references(root, loaded):
            if export in ("*", "default") and (member := _member(node)):
                found.qualifiers.add(position(node))
                found.symbols[position(member)] = syntax.text_of(member)
            else:
                found.symbols[position(node)] = loaded.specifier if export == "*" else export
    return found


def _in_import(loaded: syntax.Import) -> Iterator[tuple[Node, str]]:
    for node in syntax.walk(loaded.node):
        if syntax.string_value(node) == loaded.specifier:
            yield node, loaded.specifier
        elif node.type in ("import_specifier", "export_specifier"):
            yield syntax.field(node, "name") or node, syntax.name_of(node)
    if member := _member(loaded.node):
        yield member, syntax.text_of(member)
    pattern = syntax.field(_declarator(loaded), "name")
    for part in syntax.parts(pattern) if pattern and pattern.type == "object_pattern" else ():
        if part.type != "rest_pattern":
            name = syntax.field(part, "key") or syntax.field(part, "left") or part
            yield name, syntax.text_of(name)


def _mocks(root: Node, target: Target) -> Iterator[tuple[Node, str]]:
    for call in syntax.find(root, ("call_expression",)):
        if syntax.text_of(syntax.field(call, "function")) in _LOADERS:
            for argument in syntax.arguments(call)[:1]:
                if (name := syntax.string_value(argument)) and target.is_meant_by(name):
                    yield argument, name


def _declarator(loaded: syntax.Import) -> Node | None:
    above = (node for node in syntax.ancestors(loaded.node) if node.type == "variable_declarator")
    return next(above, None) if loaded.bindings else None


def _references(root: Node, loaded: syntax.Import) -> Iterator[tuple[Node, str]]:
    """Each later mention of a name that the import binds, unless an inner scope has its own."""
    declaration = _declarator(loaded) or loaded.node
    blocks = (node for node in syntax.ancestors(declaration) if node.type == "statement_block")
    scope = next(blocks, root)
    pending = [(child, loaded.bindings) for child in scope.named_children]
    while pending:
        node, visible = pending.pop()
        if node == declaration or node.type == "import_statement" or not visible:
            continue
        if node.type in _NAMES:
            is_member = node.parent and _member(syntax.parts(node.parent)[0]) == node
            if (export := visible.get(syntax.text_of(node))) and not is_member:
                yield node, export
        elif not (node.type == "export_statement" and syntax.field(node, "source")):
            if hidden := set(declared_in(node)):
                visible = {name: export for name, export in visible.items() if name not in hidden}
            pending += [(child, visible) for child in node.named_children]


def _member(node: Node) -> Node | None:
    """The `b` of `a.b`, given `a`."""
    parts = syntax.parts(node.parent) if node.parent and node.parent.type in _MEMBERS else []
    return parts[-1] if len(parts) > 1 and parts[0] == node else None


def declared_in(scope: Node) -> Iterator[str]:
    patterns = [syntax.field(scope, "parameters"), syntax.field(scope, "parameter")]
    if scope.type == "for_in_statement" and syntax.field(scope, "kind"):
        patterns.append(syntax.field(scope, "left"))
    is_block = scope.type in ("statement_block", "for_statement")
    for statement in syntax.parts(scope) if is_block else ():
        if statement.type in ("lexical_declaration", "variable_declaration"):
            patterns += [syntax.field(part, "name") for part in syntax.parts(statement)]
        elif statement.type.endswith("_declaration"):
            yield syntax.name_of(statement)
    while patterns:
        if (node := patterns.pop()) is None:
            continue
        if node.type in _BOUND_NAMES:
            yield syntax.text_of(node)
        elif node.type in _PATTERNS:
            patterns += syntax.parts(node)
        elif node.type in _PATTERN_FIELDS:
            patterns.append(syntax.field(node, _PATTERN_FIELDS[node.type]))
