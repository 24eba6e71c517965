"""TypeScript and JavaScript syntax trees, and the imports in them.

The grammar rejects some valid new syntax, so an error in a tree proves nothing about the file.
"""

import posixpath
import re
from collections.abc import Collection, Container, Iterator
from typing import Literal, NamedTuple

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from codegenie import CodegenieError
from codegenie_node.project.paths import EXTENSION, JAVASCRIPT, TYPESCRIPT

MAX_SOURCE_BYTES = 16 * 1024 * 1024
SOURCE = TYPESCRIPT + JAVASCRIPT
FUNCTIONS = frozenset(
    {
        "arrow_function",
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "method_definition",
    }
)
CLASS_DECLARATIONS = ("class_declaration", "abstract_class_declaration")
TYPE_DECLARATIONS = ("interface_declaration", "type_alias_declaration")
ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression")
CASTS = frozenset({"as_expression", "type_assertion"})
_WRAPPERS = CASTS | {"parenthesized_expression", "non_null_expression", "satisfies_expression"}
_LOADERS: dict[str, Literal["require", "dynamic"]] = {"require": "require", "import": "dynamic"}
_TYPESCRIPT = Language(tree_sitter_typescript.language_typescript())
_TSX = Language(tree_sitter_typescript.language_tsx())
_LAYOUT = frozenset({"comment", ";", ","})
_TYPE_STAR = re.compile(r"export type \*")  # the grammar lacks it
_EXTENSIONS = (*TYPESCRIPT, *JAVASCRIPT, ".d.ts", ".d.mts", ".d.cts")


def parse(path: str, text: str) -> Node:
    data = _TYPE_STAR.sub("export *", text).encode(errors="replace")
    if len(data) > MAX_SOURCE_BYTES:
        raise CodegenieError(
            f"{path} is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB for a source file.",
            "Split the file, or generate it in the build.",
        )
    language = _TYPESCRIPT if path.endswith((".ts", ".mts", ".cts")) else _TSX
    return Parser(language).parse(data).root_node


def walk(root: Node, *, skip: Container[str] = ()) -> Iterator[Node]:
    """Named nodes in source order. Below the root, those of a type in `skip` are not entered."""
    yield root
    pending = root.named_children[::-1]
    while pending:
        node = pending.pop()
        yield node
        if node.type not in skip:
            pending += node.named_children[::-1]


def find(root: Node, types: Collection[str]) -> Iterator[Node]:
    return (node for node in walk(root) if node.type in types)


def ancestors(node: Node) -> Iterator[Node]:
    while (parent := node.parent) is not None:
        yield (node := parent)


def parts(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def arguments(call: Node) -> list[Node]:
    listed = field(call, "arguments")
    return parts(listed) if listed and listed.type == "arguments" else []


def first_argument(call: Node) -> Node | None:
    return next(iter(arguments(call)), None)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def string_value(node: Node | None) -> str | None:
    """What stands between the quotes of a string, or of a template without substitutions."""
    if node is None or node.type not in ("string", "template_string"):
        return None
    plain = all(child.type != "template_substitution" for child in node.named_children)
    return text_of(node)[1:-1] if plain else None


def name_of(node: Node | None) -> str:
    """The name of a declaration, or the key of a member, without quotes."""
    name = field(node, "name") or field(node, "key")
    return string_value(name) or text_of(name)


def given_name(node: Node) -> str:
    """Its own name, or else that of the variable or the member that holds it."""
    return name_of(node) or name_of(node.parent)


def unwrap(node: Node) -> Node:
    """The expression within parentheses, casts and `!`."""
    while node.type in _WRAPPERS and (inner := parts(node)):
        node = inner[-1] if node.type == "type_assertion" else inner[0]
    return node


def leaves(root: Node) -> Iterator[Node]:
    """The tokens, without those that a formatter may add or drop. A string is one token."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.child_count and node.type not in ("string", "regex"):
            pending += node.children[::-1]
        elif node.type not in _LAYOUT:
            yield node


def token(leaf: Node) -> str:
    text = text_of(leaf)
    return '"' + text[1:-1].replace("\\", "") + '"' if leaf.type == "string" else text


def tokens(node: Node | None) -> tuple[str, ...]:
    """The code, whatever its layout, comments, parentheses and quotes."""
    return tuple(token(n) for n in leaves(node) if n.type not in ("(", ")")) if node else ()


class Import(NamedTuple):
    specifier: str
    kind: Literal["import", "export", "require", "dynamic"]
    node: Node
    bindings: dict[str, str]
    """Each local name and the export that it stands for, where `*` is the whole module."""


def imports(root: Node) -> Iterator[Import]:
    for node in find(root, ("import_statement", "export_statement", "call_expression")):
        if node.type == "call_expression":
            callee = field(node, "function")
            name = text_of(callee) if callee and callee.type in ("identifier", "import") else ""
            if name in _LOADERS and (specifier := string_value(first_argument(node))):
                yield Import(specifier, _LOADERS[name], node, _assigned(node))
        elif node.type == "export_statement":
            if specifier := string_value(field(node, "source")):
                yield Import(specifier, "export", node, {})
        elif specifier := string_value(next(find(node, ("string",)), None)):
            yield Import(specifier, "import", node, dict(_imported(node)))


def _imported(statement: Node) -> Iterator[tuple[str, str]]:
    for node in walk(statement):
        if node.type == "import_specifier":
            yield text_of(field(node, "alias")) or name_of(node), name_of(node)
        elif node.type in ("import_clause", "namespace_import", "import_require_clause"):
            export = "default" if node.type == "import_clause" else "*"
            yield from ((text_of(n), export) for n in parts(node) if n.type == "identifier")


def _assigned(call: Node) -> dict[str, str]:
    holder, export = call.parent, "*"
    if holder and holder.type == "member_expression":
        holder, export = holder.parent, text_of(field(holder, "property"))
    while holder and (holder.type in _WRAPPERS or holder.type == "await_expression"):
        holder = holder.parent
    target = field(holder, "name") if holder and holder.type == "variable_declarator" else None
    if target is None or target.type == "identifier":
        return {text_of(target): export} if target else {}
    return {text_of(field(n, "value") or n): name_of(n) or text_of(n) for n in parts(target)}


def package_name(specifier: str) -> str | None:
    """`@a/b` for `@a/b/c`. None for a path."""
    if specifier.startswith((".", "/", "#")):
        return None
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def without_extension(path: str) -> str:
    return EXTENSION.sub("", path)


def resolve_file(path: str, files: Container[str]) -> str | None:
    """The source file that an import of `path` means: `a.js` may be `a.ts`, `a` `a/index.ts`."""
    path = posixpath.normpath(path)
    stems = (without_extension(path), path, posixpath.normpath(f"{path}/index"))
    exact = [path] if path.endswith(SOURCE) else []
    candidates = (*exact, *(stem + extension for stem in stems for extension in _EXTENSIONS))
    return next((candidate for candidate in candidates if candidate in files), None)
