"""What a file tells the compiler about code that it does not hold."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from tree_sitter import Node

from codegenie_node.integrity.casts import is_callable, is_optional
from codegenie_node.integrity.checked import is_typescript
from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.paths import TYPESCRIPT, is_declaration
from codegenie_node.source import syntax
from codegenie_node.source.syntax import field, name_of, parts

_CONTAINERS = (*syntax.CLASS_DECLARATIONS, "interface_declaration", "internal_module", "module")
_MEMBERS = (
    "function_signature",
    "index_signature",
    "call_signature",
    "construct_signature",
    "method_signature",
    "property_signature",
    "public_field_definition",
    "type_alias_declaration",
    "variable_declarator",
)


class Declaration(NamedTuple):
    form: Literal["shorthand", "module", "augmentation", "global", "subclass"]
    module: str
    owner: str
    """The interface, class or namespace that gets the member, if any."""
    name: str
    """Empty for a module as a whole, and for a signature without a name."""
    code: tuple[str, ...]
    line: int
    callable: bool = False
    optional: bool = False


def declarations(side: SourceSide, path: str) -> Iterator[Declaration]:
    yield from _grafts(side, path)
    if not is_typescript(side, path) or not (is_declaration(path) or "declare" in side.text(path)):
        return
    statements = parts(side.tree(path))
    is_module = any(node.type in ("import_statement", "export_statement") for node in statements)
    for statement in statements:
        inner = next(iter(parts(statement)), statement)
        if statement.type == "export_statement" and not is_declaration(path):
            statement = inner
        module = syntax.string_value(field(inner, "name")) if inner.type == "module" else None
        line = syntax.line_of(statement)
        if module is not None and (body := field(inner, "body")):
            if not is_module:
                yield Declaration("module", module, "", "", (), line)
            yield from _members("augmentation" if is_module else "module", module, body)
        elif module is not None:
            yield Declaration("shorthand", module, "", "", (), line)
        elif not is_declaration(path):
            if statement.type == "ambient_declaration":
                yield from _members("global", "", statement)
        elif not is_module or syntax.tokens(statement)[:2] == ("declare", "global"):
            yield from _members("global", "", statement)


def _grafts(side: SourceSide, path: str) -> Iterator[Declaration]:
    """Methods that a subclass of a dependency's class claims to have, without a body."""
    if not path.endswith(TYPESCRIPT) or is_declaration(path) or "extends" not in side.text(path):
        return
    foreign = side.names_from_dependencies(path)
    root = side.tree(path)
    for node in syntax.find(root, ("class_declaration",)) if foreign else ():
        clauses = (clause for part in parts(node) for clause in parts(part))
        parent = next((syntax.tokens(c)[1] for c in clauses if c.type == "extends_clause"), None)
        if parent not in foreign:
            continue
        owner, own = name_of(node), parts(field(node, "body"))
        twins = (n for n in syntax.find(root, ("interface_declaration",)) if name_of(n) == owner)
        claims = [m for m in own if {"declare", "!"} & {child.type for child in m.children}]
        claims += [member for twin in twins for member in parts(field(twin, "body"))]
        defined = {name_of(member) for member in own if member not in claims}
        for member in claims:
            if is_callable(member) and (name := name_of(member)) not in defined:
                code, line = syntax.tokens(member), syntax.line_of(member)
                module = foreign[parent]
                yield Declaration("subclass", module, owner, name, code, line, callable=True)


def _members(
    form: Literal["module", "augmentation", "global"], module: str, root: Node
) -> Iterator[Declaration]:
    pending = [(root, "")]
    while pending:
        node, owner = pending.pop()
        line = syntax.line_of(node)
        if node.type in _MEMBERS:
            name = "" if node.type == "index_signature" else name_of(node)
            code, calls = syntax.tokens(node), is_callable(node) or not name
            yield Declaration(form, module, owner, name, code, line, calls, is_optional(node))
        elif node.type == "extends_type_clause" and form == "augmentation":
            yield Declaration(form, module, owner, "", syntax.tokens(node), line)
        else:
            owner = name_of(node) if node.type in _CONTAINERS else owner
            pending += [(child, owner) for child in parts(node)[::-1]]
