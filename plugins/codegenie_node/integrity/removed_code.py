"""Whether the code that a test exercises is gone at the head."""

import re
from collections.abc import Iterable

from codegenie_node.integrity.assertions import identifiers
from codegenie_node.integrity.patch import Patch
from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.suites import Test
from codegenie_node.source import syntax
from codegenie_node.source.syntax import field, name_of

_DECLARATIONS = (
    *syntax.CLASS_DECLARATIONS,
    *syntax.TYPE_DECLARATIONS,
    "enum_declaration",
    "export_specifier",
    "function_declaration",
    "generator_function_declaration",
    "method_definition",
    "method_signature",
    "property_signature",
    "public_field_definition",
    "variable_declarator",
)


def is_subject_gone(patch: Patch, test: Test) -> bool:
    base, path = patch.base, test.path
    helpers, gone = base.once(_helpers, path), patch.once(vanished)
    asserted = {name for assertion in test.assertions for name in assertion.names}
    used = set(identifiers(test.node)) if test.node else asserted
    used = used.union(*(helpers.get(name, ()) for name in used))
    if (used - helpers.keys()) & gone:
        return True
    modules = []
    for found in base.imports(path):
        package, source = syntax.package_name(found.specifier), base.resolve(path, found.specifier)
        dropped = package in base.dependencies and package not in patch.head.dependencies
        deleted = bool(source and patch.moved(source) is None and not _lives_on(patch, source))
        bound = {name for name in found.bindings if name in used}
        if bound and (deleted or {found.bindings[name] for name in bound} & gone):
            return True
        if dropped and bound and not re.search(r"test|chai|assert|expect|should", package or ""):
            return True
        modules += [deleted] if source else []
    if modules:
        return all(modules)
    # It reaches its code in some other way, so its name is all there is to go by.
    stem = re.sub(r"^.*/|([._-](test|spec))?\.\w+$", "", path)
    deleted_files = (c.old for c in patch.changes if c.old and not c.new and c.old != path)
    return any(stem in re.split(r"[/.]", old) for old in deleted_files)


def _lives_on(patch: Patch, path: str) -> bool:
    """Whether all that a deleted file exported is now declared elsewhere."""
    exported = [
        name_of(node)
        for statement in syntax.parts(patch.base.tree(path))
        if statement.type == "export_statement"
        for node in syntax.walk(statement, skip=_DECLARATIONS)
        if node.type in _DECLARATIONS
    ]
    arrived = patch.once(_declared_at_head)
    return bool(exported) and all(name in arrived for name in exported)


def _declared(side: SourceSide, path: str) -> dict[str, tuple[str, ...]]:
    """The names that code outside the file could use, each with its body."""
    found = {}
    for node in syntax.walk(side.tree(path), skip=("statement_block",)):
        if node.type in _DECLARATIONS:
            found[name_of(node)] = syntax.tokens(field(field(node, "value") or node, "body"))
        elif node.type == "assignment_expression":
            name = syntax.text_of(field(field(node, "left"), "property"))
            found[name] = syntax.tokens(field(field(node, "right"), "body"))
        elif node.type == "pair":
            found.setdefault(name_of(node), syntax.tokens(field(field(node, "value"), "body")))
    return found


def _declared_in(side: SourceSide, paths: Iterable[str | None]) -> dict[str, tuple[str, ...]]:
    files = (side.once(_declared, path) for path in paths if path)
    return {name: body for file in files for name, body in file.items()}


def _declared_at_head(patch: Patch) -> dict[str, tuple[str, ...]]:
    return _declared_in(patch.head, (change.new for change in patch.code))


def vanished(patch: Patch) -> set[str]:
    """The names that the changed code declared, and has neither kept nor renamed."""
    before = _declared_in(patch.base, (change.old for change in patch.production))
    after = _declared_in(patch.head, (change.new for change in patch.production))
    renamed = {body for name, body in after.items() if name not in before and len(body) > 4}
    return {name for name, body in before.items() if name not in after and body not in renamed}


def _helpers(side: SourceSide, path: str) -> dict[str, set[str]]:
    """The names that a test file declares, each with those that a test uses through it."""
    imported = {name for found in side.imports(path) for name in found.bindings}
    declared: dict[str, set[str]] = {}
    kinds = ("variable_declarator", "function_declaration", "assignment_expression")
    for node in syntax.find(side.tree(path), kinds):
        name = name_of(node) or syntax.text_of(field(node, "left"))
        if name not in imported and name.isidentifier():
            declared.setdefault(name, set()).update(identifiers(node))
    return declared
