"""What the base's tests checked, and the head's no longer do.

Each assertion of the base must be found again, or be accounted for: its expected value changed,
it was rewritten, it became a row of a table, or the code that it tested is gone.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeVar

from codegenie_node import syntax
from codegenie_node.integrity.assertions import Assertion, literals, words
from codegenie_node.integrity.fault import Fault, listing
from codegenie_node.integrity.patch import Patch, is_test_code
from codegenie_node.integrity.removed_code import is_subject_gone
from codegenie_node.integrity.side import Side
from codegenie_node.integrity.suites import Test, TestFile, read_tests

T = TypeVar("T")
Kind = Literal["skipped", "deleted", "assertion"]

_MAX_COMPARISONS = 250_000


@dataclass(frozen=True)
class Loss:
    kind: Kind
    fault: Fault


def changed_test_files(patch: Patch) -> tuple[list[TestFile], list[TestFile]]:
    """Those of the base, and those of the head."""

    def read(side: Side, paths: list[str | None]) -> list[TestFile]:
        return [side.once(read_tests, path) for path in paths if path and is_test_code(path)]

    code = [c for c in patch.code if not _is_unreadable(patch, c.old, c.new)]
    return read(patch.base, [c.old for c in code]), read(patch.head, [c.new for c in code])


def _is_unreadable(patch: Patch, old: str | None, new: str | None) -> bool:
    """A tree with an error may lack tests that the file has. If it has fewer, it is not judged."""
    if not old or not new or not is_test_code(new) or not patch.head.tree(new).has_error:
        return False
    seen = {test.title for test in patch.head.once(read_tests, new).tests}
    titles = (test.title for test in patch.base.once(read_tests, old).tests)
    return any(title not in seen and title in patch.head.text(new) for title in titles)


def losses(patch: Patch) -> list[Loss]:
    before, after = patch.once(changed_test_files)
    old = [test for file in before for test in (*file.tests, file.rest)]
    new = [test for file in after for test in (*file.tests, file.rest)]
    return list(_Ledger(patch, old, new).losses()) if old else []


def _pair(old: list[T], new: list[T], key: Callable[[T], Hashable]) -> dict[T, T]:
    """Pairs those with the same key, unless it is None, and takes them out of both lists."""
    waiting: dict[Hashable, list[T]] = defaultdict(list)
    for item in reversed(new) if old else ():
        waiting[key(item)].append(item)
    waiting.pop(None, None)
    pairs = {item: rivals.pop() for item in old if (rivals := waiting.get(key(item)))}
    taken = set(pairs.values())
    old[:] = [item for item in old if item not in pairs]
    new[:] = [item for item in new if item not in taken]
    return pairs


def _body(test: Test) -> tuple[str, ...] | None:
    given = syntax.arguments(test.node) if test.node else []
    return syntax.tokens(given[-1]) if len(given) > 1 else None


class _Ledger:
    def __init__(self, patch: Patch, old: list[Test], new: list[Test]) -> None:
        self.patch, self.old, self.new = patch, old, new
        self.successors = self._match(list(old), list(new))
        self.owed = {test: test.live for test in old}
        self.spare = {test: test.live for test in new}

    def _match(self, old: list[Test], new: list[Test]) -> dict[Test, Test]:
        files = {test: self.patch.moved(test.path) for test in old} | {t: t.path for t in new}
        # A disabled twin must not stand in for a test that still runs, nor the reverse.
        keys: list[Callable[[Test], Hashable]] = [
            lambda t: (files[t], t.suites, t.title, bool(t.off)),
            lambda t: (files[t], t.suites, t.title),
            lambda t: t.node and (t.title, _body(t)),
            lambda t: t.node and (t.suites, t.title),
            lambda t: t.node and (files[t], t.title),
            _body,
            lambda t: t.node and t.title,
        ]
        pairs: dict[Test, Test] = {}
        for key in keys:
            pairs |= _pair(old, new, key)
        old, new = [t for t in old if t.node], [t for t in new if t.node]
        if len(old) * len(new) <= _MAX_COMPARISONS:
            marks = {t: words(t.node) | literals(t.node) for t in old + new if t.node}
            likeness = {
                (a, b): len(marks[a] & marks[b]) / len(marks[a] | marks[b])
                for a in old
                for b in new
            }
            taken: set[Test] = set()
            for (a, b), score in sorted(likeness.items(), key=lambda item: -item[1]):
                if score >= (0.4 if files[a] == files[b] else 0.6) and not {a, b} & taken:
                    pairs[a] = b
                    taken |= {a, b}
        return pairs

    def losses(self) -> Iterator[Loss]:
        for old, new in self.successors.items():
            _pair(self.owed[old], self.spare[new], lambda a: a.code)
        self._settle_anywhere(lambda a: a.code)
        for old, new in self.successors.items():
            _pair(self.owed[old], self.spare[new], lambda a: (a.subject, a.vague))
        self._settle_anywhere(lambda a: (a.subject, a.vague) if a.literals else None)
        fresh = [(test, a) for test, spare in self.spare.items() for a in spare]
        for old in self.old:
            loss = None if old.off else self._judge(old, fresh)
            if loss and not is_subject_gone(self.patch, old):
                yield loss

    def _settle_anywhere(self, key: Callable[[Assertion], Hashable]) -> None:
        owed = [a for assertions in self.owed.values() for a in assertions]
        pairs = _pair(owed, [a for spare in self.spare.values() for a in spare], key)
        settled = {*pairs, *pairs.values()}
        for assertions in (*self.owed.values(), *self.spare.values()):
            assertions[:] = [a for a in assertions if a not in settled]

    def _judge(self, old: Test, fresh: list[tuple[Test, Assertion]]) -> Loss | None:
        new = self.successors.get(old)
        name = f'"{old.title}"' if old.node else "the file's shared code"
        if new and new.off and (self.owed[old] or not old.live):
            message = f"The test {name} no longer counts: it {new.off}. Let it run, and pass."
            return Loss("skipped", Fault(message, new.path, new.line))
        if new and old.node and _became_conditional(old, new):
            message = f"The test {name} now checks nothing unless a condition holds. Remove that."
            return Loss("skipped", Fault(message, new.path, new.line))
        owed = [a for a in self.owed[old] if not self._is_rewritten(a, old, fresh)]
        if new is None:
            place = self.patch.moved(old.path)
            if old.node and (owed or not old.live) and not self._is_duplicate(old):
                message = f"The test {name} is gone, but its code is not. Put the test back."
                return Loss("deleted", Fault(message, old.path if place is None else place))
            return None
        if not owed or (not old.node and not _still_called(self.patch, old, new, owed)):
            return None
        dead = next((a for a in new.assertions if a.dead and not _had(old, a)), None)
        if dead:
            message = f"An assertion in {name} can't fail: it {dead.dead}. Let it check the result."
            return Loss("assertion", Fault(message, new.path, dead.line))
        lines = listing([str(a.line) for a in owed])
        message = (
            f"An assertion in {name} is gone or weaker (line {lines} at the base). Put it back."
        )
        return Loss("assertion", Fault(message, new.path, new.line))

    def _is_rewritten(
        self, lost: Assertion, old: Test, fresh: list[tuple[Test, Assertion]]
    ) -> bool:
        new = self.successors.get(old)
        if new and _is_implied(lost, new):
            return True
        spare = self.spare[new] if new else []
        for candidate in spare:
            keeps_values = candidate.subject != lost.subject and lost.literals <= candidate.literals
            if keeps_values or not (lost.exact and candidate.vague):
                spare.remove(candidate)
                return True
        return any(
            self._absorbs(test, candidate, lost, test is new) for test, candidate in fresh
        ) or self._joined_a_table(lost)

    def _absorbs(self, test: Test, new: Assertion, lost: Assertion, same_test: bool) -> bool:
        """Whether one new assertion, such as a deep comparison or a helper, took over several."""
        if new.vague and not lost.vague:
            return False
        if lost.literals and lost.literals <= new.literals:
            return same_test or bool(lost.names & new.names)
        if not same_test:
            return False
        is_helper = new.code[0] not in ("expect", "assert", "t")
        whole = (
            len(new.subject) < len(lost.subject) and lost.subject[: len(new.subject)] == new.subject
        )
        return is_helper or whole or new.repeated

    def _joined_a_table(self, lost: Assertion) -> bool:
        """Whether its values now stand in a file where a loop or a helper checks the same thing."""
        for test in self.new:
            for candidate in test.live:
                general = candidate.repeated or not test.node
                if general and (lost.names & candidate.names or not test.node):
                    if lost.literals and lost.literals <= self.patch.head.once(
                        _literals, test.path
                    ):
                        return True
                    if not lost.literals and candidate in self.spare[test]:
                        return True
        return False

    def _is_duplicate(self, old: Test) -> bool:
        return _body(old) is not None and any(
            not t.off and _body(t) == _body(old) for t in self.new
        )


def _literals(side: Side, path: str) -> frozenset[str]:
    return literals(side.tree(path))


def _is_implied(lost: Assertion, test: Test) -> bool:
    """Whether it only said that a value exists, which reading one of its members says too."""
    start = (*lost.subject, ".")
    exists = lost.vague and not {"!", "not"} & set(lost.code) and len(lost.subject) == 1
    return exists and any(a.subject[: len(start)] == start for a in test.live)


def _had(test: Test, dead: Assertion) -> bool:
    return any(a.dead and a.code == dead.code for a in test.assertions)


def _became_conditional(old: Test, new: Test) -> bool:
    certain = any(not assertion.conditional for assertion in old.live)
    return certain and bool(new.live) and all(assertion.conditional for assertion in new.live)


def _still_called(patch: Patch, old: Test, new: Test, lost: list[Assertion]) -> bool:
    """Whether a helper that lost an assertion is still there for tests to rely on."""
    lines = {assertion.line for assertion in lost}
    functions = syntax.find(patch.base.tree(old.path), syntax.FUNCTIONS)
    names = {
        syntax.name_of(node) or syntax.name_of(node.parent)
        for node in functions
        if any(node.start_point[0] < line <= node.end_point[0] + 1 for line in lines)
    }
    if all(a.vague for a in lost) and not any(
        re.match("assert|expect|check|verify", n) for n in names
    ):
        return False  # they only guarded the set-up
    return not names or bool(names & words(patch.head.tree(new.path)))
