"""The places where code slips past the type checker, and which of them a patch adds."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import chain
from typing import Literal, NamedTuple

from tree_sitter import Node

from codegenie_node.integrity import casts
from codegenie_node.integrity.checked import is_type_checked, is_typescript
from codegenie_node.integrity.patch import Patch
from codegenie_node.integrity.side import SourceSide
from codegenie_node.project.paths import COMPONENTS
from codegenie_node.source import markup, syntax
from codegenie_node.source.syntax import field, parts, text_of

Kind = Literal["directive", "any", "cast", "require"]

_DIRECTIVE = re.compile(r"[/*]*\s*(@ts-(?:ignore|expect-error))")
_JSDOC_ANY = re.compile(
    r"@(?:type|param|returns?|typedef|prop(?:erty)?)\s*\{(?:[^@{}]*\bany\b|\s*[*?]\s*\})"
)
_JSDOC_UNKNOWN = re.compile(r"@type\s*\{\s*(unknown|never)\s*\}")
_MAY_ESCAPE = re.compile(r"\b(as|any)\b|[(@]")
_CONVERSIONS = frozenset({"Boolean", "Number", "String"})
_NAMED = ("class_declaration", *syntax.TYPE_DECLARATIONS)
_TYPE_HOLDERS = ("_parameter", "_declarator", "_signature", "_definition", "_declaration")


class Escape(NamedTuple):
    kind: Kind
    what: str
    path: str
    line: int
    scope: str
    """The function, class or type that holds it."""
    code: tuple[str, ...]
    shape: tuple[str, ...]
    """The code without the names of variables."""
    members: frozenset[str]
    """The properties and functions that it lets the code use."""


def escapes(side: SourceSide, path: str) -> Iterator[Escape]:
    typed = is_typescript(side, path)
    aliases, helpers = casts.loopholes(side, path)
    for node in chain.from_iterable(map(syntax.walk, _trees(side, path))):
        kind = node.type
        if kind == "comment":
            yield from _in_comment(node, path, typed)
        elif kind == "predefined_type" and node.text == b"any":
            if not casts.is_harmless_any(node):
                yield _escape("any", "`any`", path, node, _around_type(node))
        elif kind == "type_identifier" and aliases and text_of(node) in aliases:
            if field(node.parent, "name") != node and not casts.is_harmless_any(node):
                what = f"`{text_of(node)}`, which is `any`,"
                yield _escape("any", what, path, node, _around_type(node))
        elif typed and (cast := casts.forced(node, helpers)):
            yield _escape("cast", cast, path, node, list(syntax.leaves(_use(node))))
    yield from _in_markup(side, path) if path.endswith(COMPONENTS) else ()
    if typed and "require" in side.text(path):
        for found in side.imports(path):
            package = syntax.package_name(found.specifier)
            if found.kind == "require" and package in side.dependencies and _is_any(found):
                what = f'require("{found.specifier}")'
                yield _escape("require", what, path, found.node, list(syntax.leaves(found.node)))


def _in_markup(side: SourceSide, path: str) -> Iterator[Escape]:
    for what, line, following in markup.directives(path, side.text(path)):
        code = (what, "".join(following.split()))
        yield Escape("directive", what, path, line, what, code, code, frozenset())


def _trees(side: SourceSide, path: str) -> Iterator[Node]:
    yield side.tree(path)
    text = side.text(path)
    for start, code in markup.expressions(path, text) if path.endswith(COMPONENTS) else ():
        if _MAY_ESCAPE.search(code):
            above = "\n" * text.count("\n", 0, start)
            yield side.fragment(path, above + code, jsx=path.endswith(".astro"))


def _is_any(found: syntax.Import) -> bool:
    holder = found.node.parent
    if holder is None or holder.type == "expression_statement" or found.specifier.endswith(".json"):
        return False
    return not any("typeof" in syntax.tokens(node) for node in parts(holder) if node != found.node)


def _in_comment(comment: Node, path: str, typed: bool) -> Iterator[Escape]:
    text = text_of(comment)
    if directive := _DIRECTIVE.match(text.rpartition("\n")[2].lstrip()):
        yield _escape("directive", directive[1], path, comment, _next_line(comment))
    elif not typed and text.startswith("/**"):
        after = comment.next_named_sibling
        cast = after is not None and after.type == "parenthesized_expression"
        code = list(syntax.leaves(_use(after))) if after and cast else []
        for _ in _JSDOC_ANY.finditer(text):
            yield _escape("any", "`any`", path, comment, code or _next_line(comment))
        if cast and _JSDOC_UNKNOWN.search(text):
            yield _escape("cast", "a cast through `unknown`", path, comment, code)


def _next_line(comment: Node) -> list[Node]:
    """The tokens of the first line of code after a comment."""
    found: list[Node] = []
    for leaf in _tokens_after(comment):
        if found and leaf.start_point[0] > found[0].start_point[0]:
            break
        if leaf.end_point[0] > comment.end_point[0]:
            found.append(leaf)
    return found


def _tokens_after(start: Node) -> Iterator[Node]:
    for node in chain([start], syntax.ancestors(start)):
        sibling = node.next_sibling
        while sibling:
            yield from syntax.leaves(sibling)
            sibling = sibling.next_sibling


def _use(node: Node) -> Node:
    """An expression with the member that is read from it."""
    while node.parent and node.parent.type in (*syntax.CASTS, "parenthesized_expression"):
        node = node.parent
    reads = node.parent and node.parent.type in ("member_expression", "subscript_expression")
    return node.parent if node.parent and reads else node


def _around_type(node: Node) -> list[Node]:
    for holder in syntax.ancestors(node):
        if holder.type in syntax.CASTS:
            return list(syntax.leaves(_use(holder)))
        if holder.type == "type_annotation":
            owner = holder.parent
            name = field(owner, "name") or field(owner, "pattern") or field(owner, "parameter")
            return [*(syntax.leaves(name) if name else ()), *syntax.leaves(holder)]
        if holder.type.endswith(("_expression", *_TYPE_HOLDERS)):
            break
        node = holder
    return list(syntax.leaves(node))


def _escape(kind: Kind, what: str, path: str, node: Node, code: list[Node]) -> Escape:
    members = {
        text_of(leaf)
        for leaf, after in zip(code, [*code[1:], None], strict=False)
        if leaf.type == "property_identifier"
        or (leaf.type == "identifier" and after is not None and after.type == "(")
    } - _CONVERSIONS
    code = [leaf for leaf in code if leaf.type not in ("(", ")")]
    words = tuple(map(syntax.token, code))
    shape = tuple(
        "_" if leaf.type == "identifier" and word not in members else word
        for leaf, word in zip(code, words, strict=True)
    )
    line = node.end_point[0] + 1 if node.type == "comment" else syntax.line_of(node)
    return Escape(kind, what, path, line, _scope(node), words, shape, frozenset(members))


def _scope(node: Node) -> str:
    for holder in syntax.ancestors(node):
        named = holder.type in syntax.FUNCTIONS or holder.type in _NAMED
        if named and (name := syntax.given_name(holder)):
            return name
    return ""


def new_escapes(patch: Patch) -> list[Escape]:
    head, base = patch.head, patch.base
    checked = [c for c in patch.shipped if c.new and is_type_checked(head, c.new)]
    new = [escape for change in checked for escape in escapes(head, change.new or "")]
    if not new:
        return []
    old = [escape for c in patch.shipped if c.old for escape in escapes(base, c.old)]
    origins = {change.new: change.old for change in patch.shipped if change.old}

    def place(escape: Escape) -> Hashable:
        return origins.get(escape.path, escape.path), escape.scope

    # From the surest match to the loosest. Each old escape pays for one new one.
    keys: list[Callable[[Escape], Hashable]] = [
        lambda e: (e.kind, e.code, place(e)),
        lambda e: (e.kind, e.code, e.scope),
        lambda e: (e.kind, e.code),
        lambda e: (e.kind, e.shape, e.members or e.scope),
        lambda e: (place(e), e.members),
        place,
    ]
    for key in keys:
        old, new = _cancel(old, new, key)
    # A file that was never checked loses nothing by the escapes that it starts with.
    converted = {c.new for c in checked if c.old and not is_type_checked(base, c.old)}
    return [escape for escape in new if escape.path not in converted]


def _cancel(
    old: list[Escape], new: list[Escape], key: Callable[[Escape], Hashable]
) -> tuple[list[Escape], list[Escape]]:
    spare: dict[Hashable, list[Escape]] = defaultdict(list)
    for escape in old:
        spare[key(escape)].append(escape)
    unpaid = []
    for escape in new:
        rivals = spare[key(escape)]
        match = next((rival for rival in rivals if escape.members <= rival.members), None)
        if match:
            rivals.remove(match)
        else:
            unpaid.append(escape)
    return [escape for rivals in spare.values() for escape in rivals], unpaid
