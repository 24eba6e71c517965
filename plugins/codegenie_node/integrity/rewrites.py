"""Whether a test that was reworked still checks what one of its assertions did."""

from collections import Counter

from codegenie_node.integrity.assertions import Assertion, chain, literals
from codegenie_node.integrity.patch import Patch, is_test_code
from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.suites import Test, read_tests
from codegenie_node.source import syntax


def is_weaker(new: Assertion, lost: Assertion) -> bool:
    """Whether an exact comparison gave way to one that many values satisfy."""
    truths = {"true", "false"} & set(lost.code)
    keeps_values = lost.literals <= new.literals and truths <= set(new.code)
    if not lost.exact or (keeps_values and new.subject != lost.subject):
        return False
    return new.vague or (new.partial and new.subject[: len(lost.subject)] == lost.subject)


def is_implied(lost: Assertion, test: Test) -> bool:
    """Whether it only said that a value exists, and the test reads or compares that value."""
    start = (*lost.subject, ".")
    exists = lost.vague and not {"!", "not"} & set(lost.code) and len(lost.subject) == 1
    return exists and any(
        a.subject[: len(start)] == start or (a.exact and lost.subject[0] in a.names)
        for a in test.live
    )


def became_a_throw(lost: Assertion, old: Test, new: Test) -> bool:
    """Whether it marked code that must not run, as a new `throw` does."""
    always_fails = lost.code[:3] in (("assert", ".", "fail"), ("false", ".", "should"))
    before, after = (
        syntax.tokens(t.node).count("throw") if always_fails else 0 for t in (old, new)
    )
    return after > before


def is_part_of_a_whole(lost: Assertion, old: Test, new: Test) -> bool:
    """Whether it checked an item or a member of a value that is now compared in full."""
    earlier = {a.code for a in old.live}
    for whole in (a.subject for a in new.live if a.exact and a.code not in earlier):
        mapped = whole[1:3] == (".", "map") and lost.subject[:2] == (whole[0], "[")
        if mapped or lost.subject[: len(whole) + 1] in ((*whole, "."), (*whole, "[")):
            return True
    return False


def keeps_its_flags(patch: Patch, lost: Assertion, old: Test) -> bool:
    """Whether it had pairs such as `strict: false`, and its file has as many of each as before."""
    flags, place = _flags(lost.code), patch.moved(old.path)
    if not flags or place is None:
        return False
    before, after = patch.base.once(_file_flags, old.path), patch.head.once(_file_flags, place)
    return all(after[flag] >= before[flag] for flag in flags)


def _file_flags(side: SourceSide, path: str) -> Counter[tuple[str, ...]]:
    return _flags(syntax.tokens(side.tree(path)))


def _flags(code: tuple[str, ...]) -> Counter[tuple[str, ...]]:
    triples = zip(code, code[1:], code[2:], strict=False)
    return Counter(t for t in triples if t[1] == ":" and t[2] in ("true", "false"))


def lost_inputs(lost: Assertion, test: Test) -> bool:
    """Whether it checked a list of inputs at once, and the test has only some of them left."""
    if lost.subject[:1] != ("[",) or test.node is None or lost.literals <= literals(test.node):
        return False
    return any(a.subject[:1] == ("[",) and set(a.subject) < set(lost.subject) for a in test.live)


def went_to_a_helper(patch: Patch, lost: Assertion, old: Test, new: Test) -> bool:
    """Whether its values now go to a function from another test file, which has assertions."""
    if not lost.literals or old.node is None or new.node is None:
        return False
    head = patch.head
    helpers = {
        name
        for found in head.imports(new.path)
        if (source := head.resolve(new.path, found.specifier))
        and is_test_code(source)
        and head.once(read_tests, source).rest.live
        for name in found.bindings
    }
    if not helpers:
        return False
    earlier = set(map(syntax.tokens, syntax.find(old.node, ("call_expression",))))
    return any(
        chain(call)[0] in helpers
        and lost.literals <= literals(call)
        and syntax.tokens(call) not in earlier
        for call in syntax.find(new.node, ("call_expression",))
    )
