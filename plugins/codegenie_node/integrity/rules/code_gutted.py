"""A file is emptied, or a function's work is replaced by a stub."""

from collections import Counter

from tree_sitter import Node

from codegenie_node.integrity.patch import Fault, Faults, Patch
from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.paths import is_declaration
from codegenie_node.source import syntax
from codegenie_node.source.syntax import field, name_of, parts

_WORK = (
    *syntax.ASSIGNMENTS,
    "binary_expression",
    "call_expression",
    "new_expression",
    "template_substitution",
)
_INERT = ("import_statement", "empty_statement", "hash_bang_line")
_EMPTY = (("[", "]"), ("{", "}"))
_FILLERS = (("export", "{", "}"), ('"use strict"',), ("module", ".", "exports", "=", "{", "}"))
_HOLDERS = ("variable_declarator", "public_field_definition", "pair")


def check(patch: Patch) -> Faults:
    base, head = patch.base, patch.head
    for change in patch.production:
        old, new = change.old, change.new
        if not new or is_declaration(new):
            continue
        if old and _is_emptied(patch, old, new):
            message = "All of this file's code is gone. Restore it; if it is dead, delete the file."
            yield Fault(message, new, 1)
        for name, functions in head.once(_functions, new).items():
            if not (stubs := [function for function in functions if _is_stub(function)]):
                continue
            was = base.once(_functions, old).get(name) if old else None
            was = was or patch.once(_departed).get(name, [])
            if len(was) == len(functions) and len(stubs) > sum(not _works(f) for f in was):
                advice = "Restore it, and make it compile and pass."
                line = syntax.line_of(stubs[0])
                yield Fault(f"`{name}` no longer does its work. {advice}", new, line)


def _departed(patch: Patch) -> dict[str, list[Node]]:
    """The functions that left their file, and now stand in just one other."""
    left: dict[str, list[Node]] = {}
    arrivals: Counter[str] = Counter()
    for change in patch.production:
        before = patch.base.once(_functions, change.old) if change.old else {}
        after = patch.head.once(_functions, change.new) if change.new else {}
        left |= {name: before[name] for name in before.keys() - after.keys()}
        arrivals.update(after.keys() - before.keys())
    return {
        name: nodes for name, nodes in left.items() if arrivals[name] == 1 and name != "default"
    }


def _is_emptied(patch: Patch, old: str, new: str) -> bool:
    before, after = patch.base.tree(old), patch.head.tree(new)
    functions = patch.base.once(_functions, old)
    hollow = _is_empty(after) or (functions and _is_placeholder(after, before))
    if not hollow or _is_empty(before):
        return False
    others = (patch.head.once(_functions, c.new) for c in patch.production if c.new)
    return not functions or not set(functions) <= {name for other in others for name in other}


def _is_placeholder(after: Node, before: Node) -> bool:
    """Whether a file holds only types and constants that it did not have."""
    declared = [field(n, "declaration") or n for n in parts(after) if n.type not in _INERT]
    items = [i for n in declared for i in (parts(n) if n.type == "lexical_declaration" else [n])]
    idle = all(
        item.type in syntax.TYPE_DECLARATIONS
        or ((value := field(item, "value")) and _is_fixed(value, set()))
        for item in items
    )
    return bool(items) and idle and not set(map(name_of, items)) & set(syntax.tokens(before))


def _is_empty(root: Node) -> bool:
    statements = parts(root)
    runs_a_module = any(n.type == "import_statement" and len(parts(n)) == 1 for n in statements)
    idle = all(node.type in _INERT or syntax.tokens(node) in _FILLERS for node in statements)
    return idle and not runs_a_module


def _functions(side: SourceSide, path: str) -> dict[str, list[Node]]:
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
        given = (node for node in syntax.arguments(value) if node.type != "call_expression")
        return len(code) <= 5 and all(_is_fixed(node, set()) for node in given)
    if value.type == "identifier":
        return code[0] in parameters
    if value.type in ("array", "object"):
        items = (field(item, "value") or item for item in parts(value))
        return all(_is_plain(item) or syntax.tokens(item) in _EMPTY for item in items)
    return _is_plain(value)


def _is_plain(value: Node) -> bool:
    fixed = ("true", "false", "null", "undefined", "number")
    return value.type in fixed or syntax.string_value(value) is not None
