"""One side's version of a test file, as lines with their imports, values and effects."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from tree_sitter import Node

from codegenie_node.impact.bent.own_uses import OwnUses, lines_of, whole_import
from codegenie_node.source import syntax

_VALUES = ("string", "number", "regex", "string_fragment", "true", "false", "null")
CHECKS = re.compile(r"\b(assert|expect|should)\b|\bt\.(is|equal|deepEqual|same|ok)\b")


class Version:
    """Of a test file, on one side."""

    def __init__(self, own: OwnUses, leads_to: Callable[[str], str | None]) -> None:
        """`leads_to` gives the head's file that a specifier means, if it means one."""
        self.own, self._leads_to = own, leads_to
        self.rows = own.text.split("\n")

    def text(self, lines: range) -> str:
        return "\n".join(self.rows[line - 1] for line in lines)

    def only_imports(self, lines: range) -> bool:
        return all(line in self._importing or not self.rows[line - 1].strip() for line in lines)

    def after_imports(self, lines: range) -> int:
        """How many of these lines come before the first that is no import."""
        others = (n for n in range(len(lines)) if not self.only_imports(lines[n : n + 1]))
        return next(others, len(lines))

    def use_length(self, line: int) -> int:
        """How many lines the longest call into the package takes that starts on this one."""
        spans = map(lines_of, self.own.calls)
        return max((len(span) for span in spans if span.start == line), default=0)

    def subjects(self, lines: range) -> set[tuple[str, str, str]]:
        """Each file of the project that is imported, with a local name and its export."""
        return {
            (path, local, "*" if export == "default" else export)
            for found, at in self._imports
            if any(line in lines for line in at) and (path := self._leads_to(found.specifier))
            for local, export in found.bindings.items() or [("", "")]
        }

    def effects(self, lines: range) -> int:
        """The statements that are there for what they do, and the mends."""
        return sum(self._effects[line] + (line in self.own.mends) for line in lines)

    def values(self, lines: range, *, outside_calls: bool = False) -> Counter[str]:
        """With `outside_calls`, not the arguments of calls into the package."""
        leaves = (leaf for line in lines for leaf in self._values.get(line, ()))
        kept = (leaf for leaf in leaves if not (outside_calls and self._is_argument(leaf)))
        return Counter(map(syntax.token, kept))

    def _is_argument(self, leaf: Node) -> bool:
        return any(call in self._plain_calls for call in syntax.ancestors(leaf))

    @cached_property
    def _plain_calls(self) -> set[Node]:
        """What is given to a library of assertions is what the test expects."""
        callees = {call: syntax.text_of(syntax.field(call, "function")) for call in self.own.calls}
        return {call for call, callee in callees.items() if not CHECKS.search(callee)}

    @cached_property
    def _effects(self) -> Counter[int]:
        return Counter(map(syntax.line_of, syntax.find(self.own.root, ("expression_statement",))))

    @cached_property
    def _importing(self) -> set[int]:
        """Not those where a `require` is only a part of something else."""
        alone = (at for found, at in self._imports if found.bindings or _stands_alone(found.node))
        return {line for at in alone for line in at}

    @cached_property
    def _imports(self) -> list[tuple[syntax.Import, range]]:
        return [(found, lines_of(whole_import(found))) for found in syntax.imports(self.own.root)]

    @cached_property
    def _values(self) -> dict[int, list[Node]]:
        names = {*self.own.specifiers, *(found.node for found, _ in self._imports)}
        found: dict[int, list[Node]] = {}
        for leaf in syntax.leaves(self.own.root):
            is_name = not names.isdisjoint((leaf, *list(syntax.ancestors(leaf))[:2]))
            if leaf.type in _VALUES and leaf.is_named and not is_name:
                for line in lines_of(leaf):
                    found.setdefault(line, []).append(leaf)
        return found


def _stands_alone(node: Node) -> bool:
    return bool(node.parent and node.parent.type in ("program", "expression_statement"))
