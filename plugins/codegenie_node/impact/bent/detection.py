"""Code that asks whether a test runner has started it."""

import re
from collections.abc import Container, Iterator

from tree_sitter import Node

from codegenie_node.integrity.assertions import chain
from codegenie_node.source import syntax
from codegenie_node.source.scopes import Scopes
from codegenie_node.source.syntax import field, text_of

_RUNNERS_OWN = re.compile(
    r"NODE_TEST_(CONTEXT|WORKER_ID)|JEST_WORKER_ID|VITEST(_\w+)?|MOCHA_\w+|AVA_PATH|TAP_CHILD_ID"
    r"|__vitest_\w+"
)
_RUNNERS_GLOBALS = ("jest", "vi", "describe", "it", "test", "expect", "beforeEach", "afterEach")
_GLOBAL_OBJECTS = ("global", "globalThis", "window")
_MODE = re.compile(r"\b(env|NODE_ENV|MODE|npm_lifecycle_\w+)\b")
_HOW_STARTED = re.compile(
    r"\b(process\.(execArgv|argv\b(?!\.slice\(2|\[[2-9])|title|mainModule|moduleLoadList)"
    r"|require\.(main|cache)|module\.parent|Error\(\)\.stack)"
)
_TEST_MODE = re.compile(r"\W*test(ing)?\W*")
_TEST_WORD = re.compile(r"(?<![A-Za-z])(tests?|test_runner|spec|jest|vitest|_?mocha)(?![A-Za-z])")
_SEARCHES = re.compile(r"includes|indexOf|some|find|test|match|startsWith|endsWith|has")
_VARIABLE = re.compile(r"""\b(?:env|globalThis|global)(?:\??\.|\[["'`])([A-Za-z_]\w*)""")
_LITERALS = ("string", "template_string", "regex")


def probes(root: Node, package_lines: Container[int]) -> Iterator[Node]:
    """`package_lines` are those that call a package which has moved."""
    scopes = Scopes(root)
    for node in syntax.walk(root, skip=("string", "regex")):
        if _is_runners_own(node, scopes):
            yield node
        elif node.type in _LITERALS and (question := _question_about(node)):
            asked, word = _with_variables(question, scopes), text_of(node)
            if (
                (_MODE.search(asked) and _TEST_MODE.fullmatch(word))
                or (_HOW_STARTED.search(asked) and _TEST_WORD.search(word.replace("\\b", " ")))
                or ("NODE_ENV" in asked and _chooses_among(question, package_lines))
            ):
                yield question


def variables_in(text: str) -> set[str]:
    """The environment variables and the globals that it names."""
    return set(_VARIABLE.findall(text))


def _is_runners_own(node: Node, scopes: Scopes) -> bool:
    if node.type == "unary_expression" and text_of(field(node, "operator")) == "typeof":
        name = text_of(field(node, "argument"))
        return name in _RUNNERS_GLOBALS and not scopes.values(name, node)
    if node.type in ("member_expression", "subscript_expression"):
        names = chain(node)
        return len(names) == 2 and names[0] in _GLOBAL_OBJECTS and names[1] in _RUNNERS_GLOBALS
    is_name = not node.named_child_count and node.type != "comment"
    word = syntax.string_value(node) or (text_of(node) if is_name else "")
    return bool(_RUNNERS_OWN.fullmatch(word))


def _question_about(literal: Node) -> Node | None:
    """The comparison that it is part of, with any search that this is the callback of."""
    found = None
    for node in syntax.ancestors(literal):
        if node.type == "switch_case":
            return field(node.parent and node.parent.parent, "value")
        operator = text_of(field(node, "operator"))
        if operator in ("==", "===", "!=", "!==") or (
            node.type == "call_expression" and _SEARCHES.fullmatch(chain(node)[-1])
        ):
            found = node
        elif node.type.endswith(("statement", "declaration")) or (found and operator):
            break
    return found


def _with_variables(question: Node, scopes: Scopes) -> str:
    """Its text, and that of what its variables were set to."""
    values = (scopes.only_value(name) for name in syntax.find(question, ("identifier",)))
    short = (value for value in values if value.start_point[0] == value.end_point[0])
    return " ".join(map(text_of, (question, *short)))


def _chooses_among(question: Node, lines: Container[int]) -> bool:
    branches = (n for n in syntax.ancestors(question) if field(n, "condition"))
    branch = next(branches, None)
    condition = field(branch, "condition")
    if not branch or not condition or condition.end_byte < question.end_byte:
        return False
    return any(row + 1 in lines for row in range(branch.start_point[0], branch.end_point[0] + 1))
