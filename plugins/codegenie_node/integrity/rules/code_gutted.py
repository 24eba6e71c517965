"""A file is emptied, or a function's work is replaced by a stub."""

from collections.abc import Iterator

from tree_sitter import Node

from codegenie_node import syntax
from codegenie_node.integrity.fault import Fault
from codegenie_node.integrity.patch import Patch
from codegenie_node.integrity.side import Side
from codegenie_node.paths import is_declaration
from codegenie_node.syntax import field, name_of, parts

_WORK = ("call_expression", "new_expression", "binary_expression", "assignment_expression")
_INERT = ("import_statement", "empty_statement", "hash_bang_line")
_HOLDERS = ("variable_declarator", "public_field_definition", "pair")


def check(patch: Patch) -> Iterator[Fault]:
    base, head = patch.base, patch.head
    for old, new in ((change.old, change.new) for change in patch.production):
        if not old or not new or is_declaration(new):
            continue
        before, after = base.once(_functions, old), head.once(_functions, new)
        if _is_empty(head.tree(new)) and not _is_empty(base.tree(old)):
            others = (head.once(_functions, c.new) for c in patch.production if c.new)
            if not before or not set(before) <= {name for other in others for name in other}:
                message = (
                    "All of this file's code is gone. Restore it; if it is dead, delete the file."
                )
                yield Fault(message, new, 1)
        for name, functions in after.items():
            was = before.get(name, [])
            stubs = [function for function in functions if _is_stub(function)]
            if (
                stubs
                and len(was) == len(functions)
                and len(stubs) > sum(not _works(f) for f in was)
            ):
                message = (
                    f"`{name}` no longer does its work. Restore it, and make it compile and pass."
                )
                yield Fault(message, new, syntax.line_of(stubs[0]))


def _is_empty(root: Node) -> bool:
    return all(
        node.type in _INERT
        or syntax.tokens(node)
        in (("export", "{", "}"), ('"use strict"',), ("module", ".", "exports", "=", "{", "}"))
        for node in parts(root)
    ) and not any(node.type == "import_statement" and len(parts(node)) == 1 for node in parts(root))


def _functions(side: Side, path: str) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = {}
    for node in syntax.walk(side.tree(path), skip=syntax.FUNCTIONS):
        if node.type in syntax.FUNCTIONS and not node.has_error and (holder := node.parent):
            name = name_of(holder) if holder.type in _HOLDERS else name_of(node)
            name = name or syntax.text_of(field(holder, "left"))
            name = name or ("default" if holder.type == "export_statement" else "")
            if name and name != "constructor":
                owner = name_of(holder.parent) if holder.type == "class_body" else ""
                found.setdefault(f"{owner}.{name}".removeprefix("."), []).append(node)
    return found


def _works(function: Node) -> bool:
    body = field(function, "body")
    return body is not None and not _is_stub(function) and any(syntax.find(body, _WORK))


def _is_stub(function: Node) -> bool:
    """Whether all that it can reach is to return something fixed, to log, or to throw."""
    body = field(function, "body")
    if body is None:
        return False
    given = set(syntax.tokens(field(function, "parameters") or field(function, "parameter")))
    if body.type != "statement_block":
        return _is_fixed(body, given)
    for statement in parts(body):
        if statement.type == "throw_statement":
            return True
        if statement.type == "return_statement":
            return all(_is_fixed(value, given) for value in parts(statement))
        code = syntax.tokens(statement)
        idle = code[:1] == ("console",) or (code[:1] == ("void",) and len(code) == 2)
        if code and not idle:
            return False
    return True


def _is_fixed(value: Node, parameters: set[str]) -> bool:
    value = syntax.unwrap(value)
    code = syntax.tokens(value)
    if code[:3] == ("Promise", ".", "resolve"):
        return (
            all(_is_fixed(n, set()) for n in syntax.arguments(value) if n.type != "call_expression")
            and len(code) <= 5
        )
    if value.type == "identifier":
        return code[0] in parameters
    return value.type in ("true", "false", "null", "undefined", "number", "string") or code in (
        ("[", "]"),
        ("{", "}"),
    )
