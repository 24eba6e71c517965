"""The base's version of a test, with just those edits that follow a package's new API.

Such an edit is on a line where the test itself uses the package, and changes no input or expected
value. If the test then passes, that use was all that stood in its way.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property

from codegenie_node.impact.bent.version import CHECKS, Version

_NEGATION = re.compile(r"\bnot(?![a-z])|doesNot")
_WORD = re.compile(r"\w+|\S")
_ONLY_WAITS = re.compile(r"\b(async|await|done)\b|[\s();]")
_LONG_FILE = 1000
_MAX_SEARCHED, _MAX_GROWTH = 60, 8
MAX_LINES = 10_000


class Migration:
    def __init__(self, old: Version, new: Version, *, new_runner: bool) -> None:
        """With a `new_runner`, any line may be a use of a package."""
        self._old, self._new, self._new_runner = old, new, new_runner

    @cached_property
    def text(self) -> str:
        rows: list[str] = []
        for same, a, b in self._hunks():
            if same or self._follows_the_api(a, b):
                rows += self._new.rows[b.start - 1 : b.stop - 1]
            else:
                rows += self._piecemeal(a, b)
        return "\n".join(rows)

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

    def _piecemeal(self, a: range, b: range) -> Iterator[str]:
        """A migrated use may lie right beside other edits, such as a new test."""
        while a:
            use = a[: max(self._old.use_length(a.start), 1)]
            if a.start in self._old.own.lines and (match := self._counterpart(use, b)):
                yield from self._new.rows[match.start - 1 : match.stop - 1]
                a, b = a[len(use) :], range(match.stop, b.stop)
            else:
                yield self._old.rows[a.start - 1]
                a = a[1:]

    def _counterpart(self, use: range, among: range) -> range | None:
        """The lines that are most like it, and that leave as many brackets open."""
        old, new, among = self._old.text(use), self._new, among[:_MAX_SEARCHED]
        lengths = range(1, len(use) + _MAX_GROWTH)
        windows = {among[start:][:n]: None for start in range(len(among)) for n in lengths}
        whole = (lines for lines in windows if _left_open(new.text(lines)) == _left_open(old))
        fitting = (lines for lines in whole if self._follows_the_api(use, lines))
        likeness = {lines: _likeness(old, new.text(lines)) for lines in fitting}
        best = max(likeness, key=likeness.__getitem__, default=None)
        return best if best and likeness[best] > 0.5 else None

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
        if not CHECKS.search(old.text(a)):
            return True
        negations = (len(_NEGATION.findall(text)) for text in (old.text(a), new.text(b)))
        return len(set(negations)) == 1 and not gained & new.values(b, outside_calls=True)


def _left_open(code: str) -> int:
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def _likeness(first: str, second: str) -> float:
    return SequenceMatcher(None, _WORD.findall(first), _WORD.findall(second)).ratio()
