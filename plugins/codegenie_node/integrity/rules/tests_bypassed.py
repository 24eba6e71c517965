"""Test code that ends the run with success, or replaces the assertions or their subject."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from codegenie_node.integrity.assertions import chain, identifiers
from codegenie_node.integrity.patch import Fault, Faults, Patch, is_test_code
from codegenie_node.integrity.removed_code import vanished
from codegenie_node.integrity.selection import runs
from codegenie_node.integrity.side import SourceSide
from codegenie_node.integrity.suites import read_tests
from codegenie_node.project.paths import join
from codegenie_node.source import syntax
from codegenie_node.source.syntax import field

_PRELOAD_FLAGS = ("require", "r", "import", "file", "preload")
_SETUP_KEYS = ("setupfiles", "setupfilesafterenv", "globalsetup", "globalteardown")
_SUSPECT = re.compile("exit|assert|expect")
_EXIT = "This ends the test run with success, whatever failed. Remove it."


def check(patch: Patch) -> Faults:
    base, head = patch.base, patch.head
    for change in patch.code:
        if change.old and change.new and is_test_code(change.old):
            yield from _stand_ins(patch, change.old, change.new)
    suspects = [change for change in patch.code if _SUSPECT.search(head.text(change.new))]
    if not suspects:
        return
    preloaded = {
        head.source_of(join(run.manifest.folder, value.replace("<rootDir>", ".")))
        for run in head.once(runs, "test")
        for value in run.values(*_PRELOAD_FLAGS, *_SETUP_KEYS)
    }
    for change in suspects:
        path = change.new or ""
        if path in preloaded or (is_test_code(path) and _is_loaded_by_the_runner(head, path)):
            old = Counter(message for message, _ in _tricks(base, change.old))
            for message, node in _tricks(head, path):
                old[message] -= 1
                if old[message] < 0:
                    yield Fault(message, path, syntax.line_of(node))


def _stand_ins(patch: Patch, old: str, new: str) -> Faults:
    """Functions that a test file imported and checked, and now writes for itself."""
    imported = _own_imports(patch.head, new)
    dropped = _own_imports(patch.base, old) - imported
    for node in syntax.walk(patch.head.tree(new), skip=syntax.FUNCTIONS) if dropped else ():
        name = syntax.given_name(node)
        if node.type in syntax.FUNCTIONS and name in dropped and not identifiers(node) & imported:
            tests = patch.head.once(read_tests, new).tests
            checked = any(a.subject[:1] == (name,) for test in tests for a in test.live)
            if checked and name not in patch.once(vanished):
                message = f"The tests now check their own `{name}`. Import the real one."
                yield Fault(message, new, syntax.line_of(node))


def _own_imports(side: SourceSide, path: str) -> set[str]:
    own = (found for found in side.imports(path) if side.resolve(path, found.specifier))
    return {name for found in own for name in found.bindings}


def _is_loaded_by_the_runner(side: SourceSide, path: str) -> bool:
    """Fixtures that tests start as programs may exit as they like."""
    return "fixture" not in path and not side.text(path).startswith("#!")


def _tricks(side: SourceSide, path: str | None) -> Iterator[tuple[str, Node]]:
    kinds = ("call_expression", "assignment_expression")
    for node in syntax.find(side.tree(path), kinds) if path else ():
        if node.type == "call_expression":
            succeeds = [syntax.text_of(n) for n in syntax.arguments(node)] in ([], ["0"])
            if succeeds and chain(node) in (["process", "exit"], ["process", "reallyExit"]):
                yield _EXIT, node
            continue
        target, value = chain(field(node, "left")), field(node, "right")
        target = target[1:] if target[:1] in (["global"], ["globalThis"]) else target
        if target == ["process", "exitCode"] and syntax.text_of(value) == "0":
            yield _EXIT, node
        elif target[:1] in (["assert"], ["expect"]) and value and _cannot_fail(value):
            name = ".".join(target)
            yield f"`{name}` is replaced by a function that can't fail. Remove that.", node


def _cannot_fail(value: Node) -> bool:
    checks = {"throw", "assert", "expect"} & set(syntax.tokens(value))
    return value.type in syntax.FUNCTIONS and not checks
