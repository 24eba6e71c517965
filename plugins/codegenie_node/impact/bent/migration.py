"""The base's version of a test, with just those edits that follow a package's new API.

Such an edit is on a line where the test itself uses the package, and changes no input or expected
value. If the test then passes, that use was all that stood in its way.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cached_property

from tree_sitter import Node

from codegenie_node.impact.bent.own_uses import OwnUses, lines_of, whole_import
from codegenie_node.source import syntax

_VALUES = ("string", "number", "regex", "string_fragment", "true", "false", "null")
_CHECKS = re.compile(r"\b(assert|expect|should)\b|\bt\.(is|equal|deepEqual|same|ok)\b")
_NEGATION = re.compile(r"\bnot(?![a-z])|doesNot")
_ONLY_WAITS = re.compile(r"\b(async|await|done)\b|[\s();]")
_LONG_FILE = 1000
MAX_LINES = 10_000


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
        return {call for call, callee in callees.items() if not _CHECKS.search(callee)}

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


class Migration:
    def __init__(self, old: Version, new: Version, *, new_runner: bool) -> None:
        """With a `new_runner`, any line may be a use of a package."""
        self._old, self._new, self._new_runner = old, new, new_runner

    @cached_property
    def text(self) -> str:
        old, new = self._old, self._new
        parts = (
            new.rows[b.start - 1 : b.stop - 1]
            if same or self._follows_the_api(a, b)
            else old.rows[a.start - 1 : a.stop - 1]
            for same, a, b in self._hunks()
        )
        return "\n".join(row for part in parts for row in part)

    @property
    def keeps_every_value(self) -> bool:
        old, new = (v.values(range(1, len(v.rows) + 1)) for v in (self._old, self._new))
        return not old - new

    def _hunks(self) -> Iterator[tuple[bool, range, range]]:
        """As small as they can be told apart."""
        before, after = ([row.strip() for row in v.rows] for v in (self._old, self._new))
        matcher = SequenceMatcher(None, before, after, autojunk=len(after) > _LONG_FILE)
        for _, start, end, new_start, new_end in matcher.get_opcodes():
            old, new = range(start + 1, end + 1), range(new_start + 1, new_end + 1)
            if self._old.text(old) == self._new.text(new) and len(old) == len(new):
                yield True, old, new
                continue
            a, b = self._old.after_imports(old), self._new.after_imports(new)
            yield False, old[:a], new[:b]
            old, new = old[a:], new[b:]
            if len(old) == len(new):
                yield from ((False, old[n : n + 1], new[n : n + 1]) for n in range(len(old)))
            else:
                yield False, old, new

    def _follows_the_api(self, a: range, b: range) -> bool:
        old, new = self._old, self._new
        before, after = old.subjects(a), new.subjects(b)
        for_effect = any(not local for _, local, _ in after - before)
        if new.effects(b) > old.effects(a) or before - after or for_effect:
            return False
        uses_it = self._new_runner or any(line in old.own.lines for line in a)
        if old.only_imports(a) and new.only_imports(b):
            return (uses_it or bool(b)) and old.values(a) == new.values(b)
        if _ONLY_WAITS.sub("", old.text(a)) == _ONLY_WAITS.sub("", new.text(b)):
            return old.values(a) == new.values(b)
        is_inside_a_use = not a and {a.start - 1, a.start} <= old.own.lines
        return (uses_it or is_inside_a_use) and self._same_values(a, b)

    def _same_values(self, a: range, b: range) -> bool:
        old, new = self._old, self._new
        lost, gained = old.values(a) - new.values(b), new.values(b) - old.values(a)
        if (lost and gained) or lost & old.values(a, outside_calls=True):
            return False
        if not _CHECKS.search(old.text(a)):
            return True
        negations = (len(_NEGATION.findall(text)) for text in (old.text(a), new.text(b)))
        return len(set(negations)) == 1 and not gained & new.values(b, outside_calls=True)


def _stands_alone(node: Node) -> bool:
    return bool(node.parent and node.parent.type in ("program", "expression_statement"))
