"""Rows that leave the tables from which tests or assertions are repeated."""

from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from codegenie_node.integrity.assertions import LITERALS, chain, identifiers, literals
from codegenie_node.integrity.losses import changed_test_files
from codegenie_node.integrity.patch import Fault, Patch
from codegenie_node.integrity.removed_code import vanished
from codegenie_node.integrity.side import SourceSide
from codegenie_node.source import syntax
from codegenie_node.source.syntax import field

_CHECKS = {"assert", "expect", "it", "test", "describe", "t"}


def lost_rows(patch: Patch) -> Iterator[Fault]:
    before, after = patch.once(changed_test_files)
    for old in (file.rest.path for file in before):
        new = patch.moved(old)
        if new is None or new not in (file.rest.path for file in after):
            continue
        tables = list(_tables(patch.head, new))
        for table in _tables(patch.base, old) if tables else ():
            rows = _rows(table)
            successor = max(tables, key=lambda other: len(_rows(other) & rows))
            kept = _rows(successor)
            if (kept and not kept & rows) or kept.total() >= rows.total():
                continue
            known = Counter(row for f in after for row in _values(patch.head, f.rest.path))
            known.subtract(row for f in before for row in _values(patch.base, f.rest.path))
            edited = {_first(r) for r in syntax.parts(successor) if syntax.tokens(r) not in rows}
            for row in (row for row in syntax.parts(table) if _first(row) not in edited):
                moved = all(known[value] >= 0 for value in literals(row))
                gone = (literals(row) | identifiers(row)) & patch.once(vanished)
                if syntax.tokens(row) in rows - kept and not moved and not gone:
                    line = syntax.line_of(row)
                    message = f"This table lost a case (line {line} at the base). Put it back."
                    yield Fault(message, new, syntax.line_of(successor))


def _first(row: Node) -> tuple[str, ...]:
    return syntax.tokens(next(iter(syntax.parts(row)), row))


def _rows(table: Node) -> Counter[tuple[str, ...]]:
    return Counter(map(syntax.tokens, syntax.parts(table)))


def _values(side: SourceSide, path: str) -> Iterator[str]:
    return (value for node in syntax.find(side.tree(path), LITERALS) for value in literals(node))


def _tables(side: SourceSide, path: str) -> Iterator[Node]:
    named: dict[str, Node | None] = {}
    kinds = ("variable_declarator", "for_in_statement", "call_expression")
    for node in syntax.find(side.tree(path), kinds):
        table = None
        if node.type == "variable_declarator":
            named[syntax.name_of(node)] = field(node, "value")
        elif node.type == "for_in_statement":
            table = field(node, "right")
        elif (method := chain(node)[-1]) in ("each", "for"):
            table = syntax.first_argument(node)
        elif method == "forEach":
            table = field(field(node, "function"), "object")
        if table and table.type == "identifier":
            table = named.get(syntax.text_of(table))
        if table and syntax.unwrap(table).type == "array" and _CHECKS & identifiers(node):
            yield syntax.unwrap(table)
