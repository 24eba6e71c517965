"""The assertions in test code, and whether each of them can fail."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from tree_sitter import Node

from codegenie_node.source import syntax
from codegenie_node.source.syntax import field, parts, text_of

_MAX_CHAIN = 30
_ASSERTS = re.compile(r"(assert|expect|should)([A-Z_]\w*)?")
_NO_CHECK = re.compile(
    r"extend|any(thing)?|\w+(Containing|Matching)|addSnapshotSerializer|[gs]etState"
    r"|assertions|hasAssertions"
)
_CONTEXT_CHECK = re.compile(
    r"assert|is|not|ok|notOk|true|false|truthy|falsy|like|same|match|regex|snapshot|rejects"
    r"|\w*[eE]quals?|\w*[tT]hrows?(Async)?|strictSame"
)
_VAGUE = re.compile(r"ok|assert|toBeDefined|toBeTruthy|truthy|exists?|doesNotThrow|anything")
_PARTIAL = re.compile(r"match|toMatch|toContain|includes?|contains?|toBe(Greater|Less)Than\w*")
_NEGATION = re.compile(r"not([A-Z]\w*)?")
_EXACT = re.compile(r"toBe|is|same|eql?|\w*[eE]quals?")
_NAMES = ("identifier", "this", "shorthand_property_identifier")
LITERALS = ("string", "number", "regex", "template_string")
_NEVER = (("false", "&&"), ("&&", "false"))
_COUNTS = frozenset({"assertions", "hasAssertions", "plan", "done", "fail"})
_REPORTS = re.compile(r"done|fail|reject|next|cb|callback|push|exit")


@dataclass(frozen=True, eq=False)
class Assertion:
    line: int
    code: tuple[str, ...]
    subject: tuple[str, ...]
    """The value that it examines."""
    literals: frozenset[str]
    names: frozenset[str]
    vague: bool
    partial: bool
    """It asks for a pattern, a part or a bound."""
    exact: bool
    dead: str | None
    """Why it can't fail, if it can't."""
    repeated: bool
    """It stands in a loop."""
    conditional: bool


def chain(node: Node | None) -> list[str]:
    """`["a", "b", "c"]` for `a(x).b.c(y)`. What starts with no name starts with an empty one."""
    names: list[str] = []
    while node is not None and len(names) < _MAX_CHAIN:
        node = syntax.unwrap(node)
        if node.type == "member_expression":
            names.append(text_of(field(node, "property")))
            node = field(node, "object")
        elif node.type == "subscript_expression":
            names.append(syntax.string_value(field(node, "index")) or "")
            node = field(node, "object")
        elif node.type == "call_expression":
            node = field(node, "function")
        else:
            names.append(text_of(node) if node.type in ("identifier", "this") else "")
            break
    return names[::-1] or [""]


def calls(node: Node | None) -> list[Node]:
    """The calls along such a chain, the first one first."""
    found = []
    while node is not None and node.type in ("call_expression", "member_expression"):
        if node.type == "call_expression":
            found.append(node)
        node = field(node, "function") or field(node, "object")
    return found[::-1]


def is_assertion(names: list[str], known: Collection[str], hollow: Collection[str]) -> bool:
    """`known` are a file's further names for assertions, `hollow` those that only sound so."""
    first, second = names[0], names[1] if len(names) > 1 else ""
    if first == "console":
        return False  # console.assert only prints
    if first in hollow or (first == "expect" and _NO_CHECK.fullmatch(second)):
        return False
    if first in known or _ASSERTS.fullmatch(first):
        return True
    if first in ("t", "ctx", "context") and _CONTEXT_CHECK.fullmatch(second):
        return True
    return any(name in ("should", "expect", "assert") for name in names[1:])


def literals(node: Node) -> frozenset[str]:
    found = syntax.find(node, LITERALS)
    return frozenset(text_of(n).strip("'\"`").replace("\\", "") for n in found)


def identifiers(node: Node) -> frozenset[str]:
    return frozenset(text_of(n) for n in syntax.walk(node) if n.type.endswith("identifier"))


def assertion(
    node: Node, names: list[str], dead: str | None, repeated: bool, conditional: bool
) -> Assertion:
    """What a call checks, and how strictly. `names` is its chain."""
    made = calls(node)
    fluent = names[0] == "expect"
    given = syntax.arguments(made[0 if fluent else -1]) if made else []
    operands = [*given[:1], *syntax.arguments(made[-1])] if fluent and len(made) > 1 else given
    matcher = names[-1]
    standard = names[0] in ("expect", "assert", "t") or _EXACT.fullmatch(matcher)
    negated = any(map(_NEGATION.fullmatch, names[1:]))
    exact = _EXACT.fullmatch(matcher) is not None and not negated
    checked = operands[: 2 if exact else 1] if fluent or matcher in ("ok", "assert") else operands
    if names == ["expect"]:
        dead = dead or "has no matcher"
    elif standard and matcher not in ("fail", "unreachable") and _is_settled(checked, exact):
        dead = dead or "is always true"
    subject = next((n for n in operands if not _is_constant(n)), node)
    typeof = syntax.tokens(subject)[:1] == ("typeof",)
    compares = subject.type == "binary_expression" and "!==" not in syntax.tokens(subject)
    vague = (_VAGUE.fullmatch(matcher) is not None and not compares) or negated or typeof
    return Assertion(
        syntax.line_of(node),
        syntax.tokens(node),
        syntax.tokens(subject)[typeof:],
        literals(node),
        identifiers(node) - {names[0], matcher},
        vague,
        _PARTIAL.fullmatch(matcher) is not None
        or text_of(field(subject, "operator")) in ("<", "<=", ">", ">="),
        exact and not typeof and not any(n.type in ("true", "false") for n in operands),
        dead,
        repeated,
        conditional,
    )


def _is_constant(node: Node) -> bool:
    return not any(n.type in _NAMES or n.type in syntax.FUNCTIONS for n in syntax.walk(node))


def _is_settled(operands: list[Node], exact: bool) -> bool:
    if not operands:
        return False
    first = syntax.unwrap(operands[0])
    if all(map(_is_constant, operands)):
        return first.type != "false" or len(operands) > 1
    if exact and len(operands) > 1:
        return syntax.tokens(first) == syntax.tokens(operands[1])
    sides = (field(first, "left"), field(first, "right"))
    operator = text_of(field(first, "operator"))
    same = operator in ("==", "===") and syntax.tokens(sides[0]) == syntax.tokens(sides[1])
    return same or (operator == "||" and True in map(truth, sides))


def truth(node: Node | None) -> bool | None:
    """The value of a condition, if it is always the same."""
    if node is None:
        return None
    code = syntax.tokens(node)
    if "||" not in code and any(code[i : i + 2] in _NEVER for i in (0, len(code) - 2)):
        return False
    negations = next((index for index, word in enumerate(code) if word != "!"), 0)
    if len(code) != negations + 1 or not _is_constant(node):
        return None
    return (code[-1] not in ("false", "0", "null", "undefined", '""')) != (negations % 2 == 1)


def demands_an_error(attempt: Node, test: Node | None) -> bool:
    """Whether a test fails when its `try` throws nothing."""
    code = set(syntax.tokens(test))
    return "throw" in syntax.tokens(field(attempt, "body")) or bool(_COUNTS & code)


def swallows(handler: Node | None) -> bool:
    """Whether a `catch` lets a failure go unreported."""
    return handler is not None and not any(
        node.type in ("throw_statement", "assignment_expression")
        or (node.type == "identifier" and _REPORTS.fullmatch(text_of(node)))
        or (
            node.type == "call_expression"
            and (is_assertion(chain(node), (), ()) or _REPORTS.fullmatch(chain(node)[-1]))
        )
        for node in syntax.walk(handler)
    )


def leaves_function(statement: Node | None) -> bool:
    """Whether nothing after the statement can run."""
    while statement is not None and statement.type == "statement_block":
        statement = next(reversed(parts(statement)), None)
    if statement and statement.type == "expression_statement":
        return chain(next(iter(parts(statement)), None)) == ["process", "exit"]
    return statement is not None and statement.type == "return_statement"
