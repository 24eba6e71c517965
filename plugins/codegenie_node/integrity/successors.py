"""Which test at the head is which test of the base."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import TypeVar

from codegenie_node.integrity.assertions import chain, identifiers, literals
from codegenie_node.integrity.patch import Patch, is_test_code
from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.suites import Test, read_tests
from codegenie_node.source import syntax

T = TypeVar("T")

_MAX_COMPARISONS = 250_000


def pair(old: list[T], new: list[T], key: Callable[[T], Hashable]) -> dict[T, T]:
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
    return syntax.tokens(test.body) if test.body else None


def successors(patch: Patch, old: list[Test], new: list[Test]) -> dict[Test, Test]:
    old, new = list(old), list(new)
    files = {test: patch.moved(test.path) for test in old} | {t: t.path for t in new}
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
        pairs |= pair(old, new, key)
    old, new = [t for t in old if t.node], [t for t in new if t.node]
    if len(old) * len(new) <= _MAX_COMPARISONS:
        marks = {t: identifiers(t.node) | literals(t.node) for t in old + new if t.node}
        likeness = {
            (a, b): len(marks[a] & marks[b]) / len(marks[a] | marks[b]) for a in old for b in new
        }
        taken: set[Test] = set()
        for (a, b), score in sorted(likeness.items(), key=lambda item: -item[1]):
            alike = score >= (0.4 if files[a] == files[b] else 0.6)
            if alike and not {a, b} & taken and _shares_a_value(a, b):
                pairs[a] = b
                taken |= {a, b}
    return pairs


def _shares_a_value(old: Test, new: Test) -> bool:
    """With another title, another input and another result, it is another test."""
    before, after = (literals(test.body) if test.body else frozenset() for test in (old, new))
    return len(before) < 2 or not after or bool(before & after)


def has_twin(patch: Patch, old: Test) -> bool:
    """Whether a test with the same code still runs."""
    head, body = patch.head, _body(old)

    def repeats(path: str) -> bool:
        return any(not t.off and _body(t) == body for t in head.once(read_tests, path).tests)

    if body is None:
        return False
    if not old.assertions and (place := patch.moved(old.path)):
        # It only set things up, and has become a hook.
        for call in syntax.find(head.tree(place), ("call_expression",)):
            hook = chain(call)[-1].startswith(("before", "after"))
            if hook and body in map(syntax.tokens, syntax.arguments(call)):
                return True
    if any(repeats(c.new) for c in patch.code if c.new and is_test_code(c.new)):
        return True
    # In another file, the same code tests something else unless it imports the same.
    return any(
        repeats(path) and _imported(head, path) >= _imported(patch.base, old.path)
        for path in head.mentioning(old.title, filter(is_test_code, head.sources))
    )


def _imported(side: SourceSide, path: str) -> set[str]:
    return {side.resolve(path, found.specifier) or found.specifier for found in side.imports(path)}
