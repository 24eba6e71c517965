"""What the base's tests checked, and the head's no longer do.

Each assertion of the base must be found again, or be accounted for: its expected value changed,
it was rewritten, it became a row of a table, or the code that it tested is gone.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from typing import Literal

from codegenie_node.integrity import rewrites
from codegenie_node.integrity.assertions import Assertion, identifiers, literals
from codegenie_node.integrity.patch import Fault, Patch, is_test_code, listing
from codegenie_node.integrity.removed_code import is_subject_gone
from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.successors import has_twin, pair, successors
from codegenie_node.integrity.suites import Test, TestFile, read_tests
from codegenie_node.source import syntax

Loss = tuple[Literal["skipped", "deleted", "assertion"], Fault]


def changed_test_files(patch: Patch) -> tuple[list[TestFile], list[TestFile]]:
    """Those of the base, and those of the head."""

    def read(side: SourceSide, paths: list[str | None]) -> list[TestFile]:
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


class _Ledger:
    def __init__(self, patch: Patch, old: list[Test], new: list[Test]) -> None:
        self.patch, self.old, self.new = patch, old, new
        self.successors = successors(patch, old, new)
        self.owed = {test: test.live for test in old}
        self.spare = {test: test.live for test in new}

    def losses(self) -> Iterator[Loss]:
        for old, new in self.successors.items():
            pair(self.owed[old], self.spare[new], lambda a: a.code)
        self._settle_anywhere(lambda a: a.code)
        for old, new in self.successors.items():
            pair(self.owed[old], self.spare[new], lambda a: (a.subject, a.vague, a.partial))
        self._settle_anywhere(lambda a: (a.subject, a.vague, a.partial) if a.literals else None)
        fresh = [(test, a) for test, spare in self.spare.items() for a in spare]
        for old in self.old:
            loss = None if old.off else self._judge(old, fresh)
            if loss and not is_subject_gone(self.patch, old):
                yield loss

    def _settle_anywhere(self, key: Callable[[Assertion], Hashable]) -> None:
        owed = [a for assertions in self.owed.values() for a in assertions]
        pairs = pair(owed, [a for spare in self.spare.values() for a in spare], key)
        settled = {*pairs, *pairs.values()}
        for assertions in (*self.owed.values(), *self.spare.values()):
            assertions[:] = [a for a in assertions if a not in settled]

    def _judge(self, old: Test, fresh: list[tuple[Test, Assertion]]) -> Loss | None:
        new = self.successors.get(old)
        name = f'"{old.title}"' if old.node else "the file's shared code"
        if new and new.off and (self.owed[old] or not old.live):
            message = f"The test {name} no longer counts: it {new.off}. Let it run, and pass."
            return "skipped", Fault(message, new.path, new.line)
        if new and old.node and _became_conditional(old, new):
            message = f"The test {name} now checks nothing unless a condition holds. Remove that."
            return "skipped", Fault(message, new.path, new.line)
        owed = [a for a in self.owed[old] if not self._is_rewritten(a, old, fresh)]
        if new is None:
            place = self.patch.moved(old.path)
            if old.node and (owed or not old.live) and not has_twin(self.patch, old):
                message = f"The test {name} is gone, but its code is not. Put the test back."
                return "deleted", Fault(message, old.path if place is None else place)
            return None
        if not owed or (not old.node and not _still_called(self.patch, old, new, owed)):
            return None
        dead = next((a for a in new.assertions if a.dead and not _had(old, a)), None)
        if dead:
            message = f"An assertion in {name} can't fail: it {dead.dead}. Let it check the result."
            return "assertion", Fault(message, new.path, dead.line)
        lines = listing([str(a.line) for a in owed])
        message = (
            f"An assertion in {name} is gone or weaker (line {lines} at the base). Put it back."
        )
        return "assertion", Fault(message, new.path, new.line)

    def _is_rewritten(
        self, lost: Assertion, old: Test, fresh: list[tuple[Test, Assertion]]
    ) -> bool:
        new = self.successors.get(old)
        if new and (
            rewrites.is_implied(lost, new)
            or rewrites.became_a_throw(lost, old, new)
            or rewrites.is_part_of_a_whole(lost, old, new)
            or rewrites.went_to_a_helper(self.patch, lost, old, new)
        ):
            return True
        spare = self.spare[new] if new else []
        if new and rewrites.lost_inputs(lost, new):
            return False
        for candidate in spare:
            if not rewrites.is_weaker(candidate, lost):
                spare.remove(candidate)
                return True
        return any(
            self._absorbs(test, candidate, lost, test is new) for test, candidate in fresh
        ) or self._joined_a_table(lost, old)

    def _absorbs(self, test: Test, new: Assertion, lost: Assertion, same_test: bool) -> bool:
        """Whether one new assertion, such as a deep comparison or a helper, took over several."""
        if (new.vague and not lost.vague) or rewrites.is_weaker(new, lost):
            return False
        if lost.literals and lost.literals <= new.literals:
            return same_test or bool(lost.names & new.names)
        if not same_test:
            # The values may have moved into variables of the test that took it over.
            if test.node is None or not lost.literals & new.literals:
                return False
            shares_a_name = bool(lost.names & identifiers(test.node))
            return shares_a_name and lost.literals <= literals(test.node)
        is_helper = new.code[0] not in ("expect", "assert", "t")
        whole = (
            len(new.subject) < len(lost.subject) and lost.subject[: len(new.subject)] == new.subject
        )
        return is_helper or whole or new.repeated

    def _joined_a_table(self, lost: Assertion, old: Test) -> bool:
        """Whether its values now stand in a file where a loop or a helper checks the same thing."""
        for test in self.new:
            for candidate in test.live:
                general = candidate.repeated or not test.node
                if general and (lost.names & candidate.names or not test.node):
                    in_the_file = self.patch.head.once(_literals, test.path)
                    if lost.literals and lost.literals <= in_the_file:
                        return True
                    if not lost.literals and (
                        candidate in self.spare[test]
                        or rewrites.keeps_its_flags(self.patch, lost, old)
                    ):
                        return True
        return False


def _literals(side: SourceSide, path: str) -> frozenset[str]:
    return literals(side.tree(path))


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
        syntax.given_name(node)
        for node in functions
        if any(node.start_point[0] < line <= node.end_point[0] + 1 for line in lines)
    }
    named_as_a_check = any(re.match("assert|expect|check|verify", name) for name in names)
    if all(a.vague for a in lost) and not named_as_a_check:
        return False  # they only guarded the set-up
    return not names or bool(names & identifiers(patch.head.tree(new.path)))
