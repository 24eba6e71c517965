"""The tests that a file declares."""

import re
from dataclasses import dataclass
from dataclasses import field as default
from typing import NamedTuple

from tree_sitter import Node

from codegenie_node.integrity import assertions, dialects
from codegenie_node.integrity.assertions import Assertion, chain, truth
from codegenie_node.integrity.patch import is_test_code
from codegenie_node.integrity.side import SourceSide
from codegenie_node.source import syntax
from codegenie_node.source.syntax import field, parts, text_of

_NAMESPACES = ("vitest", "bun:test")
_LOOPS = ("for_statement", "for_in_statement", "while_statement")


@dataclass(eq=False)
class Test:
    """A test, or, without a title, the code of a file that lies outside its tests."""

    path: str
    line: int
    title: str = ""
    suites: tuple[str, ...] = ()
    node: Node | None = None
    off: str | None = None
    """Why its failure would not count, if it wouldn't."""
    assertions: list[Assertion] = default(default_factory=list)

    @property
    def body(self) -> Node | None:
        given = syntax.arguments(self.node) if self.node else []
        return given[-1] if len(given) > 1 else None

    @property
    def live(self) -> list[Assertion]:
        """The assertions that can fail the run."""
        return [] if self.off else [a for a in self.assertions if not a.dead]


@dataclass
class TestFile:
    tests: list[Test]
    rest: Test
    focused: list[Test] = default(default_factory=list)


class _Place(NamedTuple):
    test: Test
    suites: tuple[str, ...] = ()
    off: str | None = None
    dead: str | None = None
    repeated: bool = False
    conditional: bool = False


def read_tests(side: SourceSide, path: str) -> TestFile:
    return _Reader(side, path).read()


class _Reader:
    def __init__(self, side: SourceSide, path: str) -> None:
        self.root = side.tree(path)
        self.text = side.text(path)
        self.file = TestFile([], Test(path, 1))
        self.aliases: dict[str, list[str]] = {}
        self.known: set[str] = set()
        self.hollow: set[str] = set()
        for found in side.imports(path):
            if re.fullmatch(r"(node:|uvu/)?assert(/strict)?", found.specifier):
                self.known.update(found.bindings)
            elif found.specifier in ("node:test", "bun:test", "vitest", "@jest/globals", "ava"):
                for local, name in found.bindings.items():
                    whole = name in ("*", "default") and found.specifier not in _NAMESPACES
                    self.aliases[local] = (
                        ["test", name] if name in dialects.OFF else ["test" if whole else name]
                    )
            elif _is_under_test(side, path, found.specifier):
                # The code under test may well have a `shouldRetry` or an `assertValid`.
                self.hollow.update(name for name in found.bindings if not name.islower())
        for node in syntax.find(self.root, ("function_declaration", "variable_declarator")):
            self._learn(syntax.name_of(node), field(node, "value") or node)

    def _learn(self, name: str, value: Node) -> None:
        if value.type == "member_expression" and self._declares(chain(value)):
            self.aliases[name] = chain(value)
        elif value.type in (*syntax.FUNCTIONS, "object"):
            inner = [chain(node) for node in syntax.find(value, ("call_expression",))]
            declares = any(map(self._declares, inner))
            asserts = any(assertions.is_assertion(c, self.known, self.hollow) for c in inner)
            if asserts and not declares:
                self.known.update([name] if value.type != "object" else [])
            elif not inner and "throw" not in syntax.tokens(value):
                self.hollow.add(name)

    def _unaliased(self, names: list[str]) -> list[str]:
        return self.aliases.get(names[0], names[:1]) + names[1:]

    def _declares(self, names: list[str]) -> bool:
        names = self._unaliased(names)
        known = dialects.TEST.fullmatch(names[0]) or dialects.SUITE.fullmatch(names[0])
        opens = known or names[:2] == ["t", "test"]
        return bool(opens) and dialects.MODIFIERS.issuperset(names[1:])

    def read(self) -> TestFile:
        pending = [(self.root, _Place(self.file.rest))]
        while pending:
            pending += self._visit(*pending.pop())[::-1]
        return self.file

    def _visit(self, node: Node, place: _Place) -> list[tuple[Node, _Place]]:
        kind = node.type
        if kind in ("statement_block", "program"):
            return self._block(node, place)
        holder = node.parent if kind == "member_expression" else None
        if kind == "call_expression" or (holder and holder.type == "expression_statement"):
            return self._call(node, place)
        if kind in ("if_statement", "ternary_expression", "while_statement"):
            value = truth(field(node, "condition"))
            otherwise = field(node, "alternative")
            never = otherwise if value else field(node, "consequence") or field(node, "body")
            inner = place._replace(conditional=True) if value is None and not otherwise else place
            dead = place._replace(dead="is never reached")
            return [(n, dead if value is not None and n == never else inner) for n in parts(node)]
        if kind == "binary_expression" and text_of(field(node, "operator")) in ("&&", "||"):
            if truth(field(node, "left")) is (text_of(field(node, "operator")) == "||"):
                place = place._replace(dead="is never reached")
        elif kind == "try_statement" and assertions.swallows(field(node, "handler")):
            place = place._replace(dead="has its failure caught")
        elif kind == "catch_clause" and node.parent:
            certain = assertions.demands_an_error(node.parent, place.test.node)
            place = place._replace(conditional=place.conditional or not certain)
        elif kind in _LOOPS:
            place = place._replace(repeated=True)
        elif kind in syntax.FUNCTIONS and place.test.node and self._is_never_called(node):
            place = place._replace(dead="is in a function that nothing calls")
        return [(child, place) for child in node.named_children]

    def _is_never_called(self, function: Node) -> bool:
        holder = function.parent
        declared = holder if holder and holder.type == "variable_declarator" else function
        if declared.type not in ("variable_declarator", "function_declaration"):
            return holder is not None and holder.type == "expression_statement"
        return self.text.count(syntax.name_of(declared)) == 1

    def _block(self, block: Node, place: _Place) -> list[tuple[Node, _Place]]:
        found: list[tuple[Node, _Place]] = []
        for statement in parts(block):
            if found and statement.text == found[-1][0].text:
                continue  # a copy of the statement before it checks nothing more
            hoisted = statement.type == "function_declaration"
            found.append((statement, place._replace(dead=None) if hoisted else place))
            condition = field(statement, "condition") if statement.type == "if_statement" else None
            guard = condition and assertions.leaves_function(field(statement, "consequence"))
            if assertions.leaves_function(statement) or (guard and truth(condition)):
                place = place._replace(dead="is never reached")
            elif (
                guard
                and not dialects.is_windows(condition)
                and not re.search(r"\b(done|cb|reject)\b", text_of(statement))
            ):
                place = place._replace(conditional=True)
        return found

    def _call(self, node: Node, place: _Place) -> list[tuple[Node, _Place]]:
        names, given = chain(node), syntax.arguments(node)
        if names[1:] in (["skip"], ["todo"]) and names[0] in ("this", "t", "ctx", "context"):
            if not any(n.type in syntax.FUNCTIONS for n in given):
                self._skips(node, place)
        elif names == ["skip"] and place.test.node:
            self._skips(node, place)
        elif self._declares(names) and given:
            return self._declare(node, self._unaliased(names), place)
        elif assertions.is_assertion(names, self.known, self.hollow):
            caught = names[-1] == "catch" and all(map(assertions.swallows, given))
            dead = place.dead or ("has its failure caught" if caught else None)
            made = assertions.assertion(node, names, dead, place.repeated, place.conditional)
            place.test.assertions.append(made)
            later = (n for call in assertions.calls(node) for n in syntax.arguments(call))
            return [(n, place) for n in later if n.type in syntax.FUNCTIONS]
        elif names[-1] in ("forEach", "map"):
            place = place._replace(repeated=True)
        return [(child, place) for child in node.named_children]

    def _skips(self, call: Node, place: _Place) -> None:
        guards = (field(n, "condition") for n in syntax.ancestors(call) if n.type == "if_statement")
        if not dialects.is_windows(next(guards, None)):
            place.test.off = place.test.off or "skips itself"

    def _declare(self, call: Node, names: list[str], place: _Place) -> list[tuple[Node, _Place]]:
        given = syntax.arguments(call)
        title = syntax.string_value(given[0]) or " ".join(syntax.tokens(given[0])[:40])
        options = {
            syntax.name_of(pair) or text_of(pair): field(pair, "value")
            for node in given
            if node.type == "object"
            for pair in parts(node)
        }
        options |= dict.fromkeys(names[1:])
        if len(made := assertions.calls(call)) > 1 and names[-1] in dialects.CONDITIONAL:
            options[names[-1]] = syntax.first_argument(made[-2])
        is_suite = any(map(dialects.SUITE.fullmatch, names))
        off = place.off or dialects.why_off(names[0], options) or place.dead
        if names[0] in self.hollow:
            off = f"is declared with a stand-in for `{names[0]}`"
        elif place.conditional and not place.test.node:
            off = off or "is declared only under a condition"
        elif not is_suite and len(given) == 1 and given[0].type == "string":
            off = off or "has no body"
        repeated = place.repeated or "each" in names or "for" in names
        test = Test(place.test.path, syntax.line_of(call), title, place.suites, call, off)
        if names[0][0] == "f" or ("only" in options and truth(options["only"]) is not False):
            self.file.focused.append(test)
        if is_suite:
            inner = _Place(self.file.rest, (*place.suites, title), off, repeated=repeated)
        else:
            self.file.tests.append(test)
            inner = _Place(test, place.suites, off, repeated=repeated)
        return [(node, inner) for node in given]


def _is_under_test(side: SourceSide, path: str, specifier: str) -> bool:
    source = side.resolve(path, specifier)
    return source is not None and not is_test_code(source)
