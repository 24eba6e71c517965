"""Whether code is ready for a package, or a part of one, to be missing."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from codegenie_node.source import syntax
from codegenie_node.source.chains import Chain
from codegenie_node.source.flow import Mention
from codegenie_node.source.scopes import Scopes
from codegenie_node.source.syntax import field, text_of

_BRANCHES = ("if_statement", "ternary_expression", "switch_statement")
_HOLDERS = ("variable_declarator", "statement_block")


def may_fail(loader: Node) -> bool:
    """Whether a failure of this `require()` or `import()` is caught."""
    statement = next((n for n in syntax.ancestors(loader) if n.type != "member_expression"), None)
    caught = text_of(field(field(statement, "function"), "property")) in ("catch", "then")
    return handler_of(loader) is not None or (caught and ".catch" in text_of(_statement(loader)))


def handler_of(node: Node) -> Node | None:
    """The `catch` block that an error here would reach within its function."""
    inner = node
    for above in syntax.ancestors(node):
        if above.type in syntax.FUNCTIONS:
            break
        if (handler := field(above, "handler")) and inner == field(above, "body"):
            return handler
        inner = above
    return None


class Guards:
    """What one file asks about the packages that it uses."""

    def __init__(self, mentions: Sequence[Mention], scopes: Scopes) -> None:
        self._mentions, self._scopes = mentions, scopes
        tests = [m for m in mentions if m.role == "test" and (_is_member(m) or _is_typeof(m))]
        called = {m.chain.names[:-1] for m in mentions if m.role == "call"}
        self._tested = {m.chain.names for m in tests if m.chain.steps}
        # `if (yaml.dump)` chooses between releases, and `if (req.user)` does not.
        forks = [m for m in tests if m.chain.names in called]
        forks += [m for m in mentions if _reads_the_version(m)]
        self._forks = [(m.chain, self._answers(m.node)) for m in forks]
        exports = (m for m in tests if m.chain.steps and m.chain.is_static)
        self._switches = [(m.chain, self._answers(m.node)) for m in exports]

    def asked_about(self, mention: Mention) -> frozenset[int]:
        """The numbers of the steps whose result the file tests for."""
        names = mention.chain.names
        return frozenset(n for n in range(len(names) - 1) if names[: n + 2] in self._tested)

    def switches(self, mention: Mention) -> tuple[Chain, ...]:
        return tuple(dict.fromkeys(_deciding(self._switches, mention)))

    def has_fallback(self, mention: Mention) -> bool:
        return mention.optional or self._retries(mention) or any(_deciding(self._forks, mention))

    def _retries(self, mention: Mention) -> bool:
        """A `catch` only counts if it does the job another way: most just report an error."""
        if (handler := handler_of(mention.node)) is None:
            return False
        package = mention.chain.package
        others = (m for m in self._mentions if m.chain.package == package and m.role == "call")
        if any(_within(m.node, handler) and _is_like(m, mention) for m in others):
            return True
        reports = _variables(field(handler, "parameter")) & _variables(field(handler, "body"))
        results = syntax.find(handler, ("return_statement", "assignment_expression"))
        calls = (call for result in results for call in syntax.find(result, ("call_expression",)))
        inputs = _variables(field(mention.node, "arguments"))
        return not reports and any(_works_on(call, inputs) for call in calls)

    def _answers(self, test: Node, depth: int = 3) -> list[Node]:
        """The test, and each read of a variable that keeps its result."""
        holders = (n for n in syntax.ancestors(test) if n.type in _HOLDERS)
        holder = next(holders, None)
        if not depth or holder is None or holder.type != "variable_declarator":
            return [test]
        names = syntax.walk(field(holder, "name") or holder)
        reads = (read for name in names for read in self._scopes.reads(text_of(name), holder))
        return [test, *(node for read in reads for node in self._answers(read, depth - 1))]


def _deciding(tests: Sequence[tuple[Chain, list[Node]]], use: Mention) -> Iterator[Chain]:
    for chain, answers in tests:
        if chain.package == use.chain.package and any(_decides(n, use.node) for n in answers):
            yield chain


def _is_member(mention: Mention) -> bool:
    return bool(mention.chain.steps) and mention.chain.steps[-1].kind == "get"


def _is_typeof(mention: Mention) -> bool:
    return text_of(field(mention.node.parent, "operator")) == "typeof"


def _reads_the_version(mention: Mention) -> bool:
    names = [name for name in mention.chain.names[1:] if name != "default"]
    return bool(names) and names[0].lower() == "version" and names[1:2] != ["call"]


def _is_like(first: Mention, second: Mention) -> bool:
    return first.chain.names[:-2] == second.chain.names[:-2] and "callback" not in first.chain.names


def _variables(node: Node | None) -> set[str]:
    return set(map(text_of, syntax.find(node, ("identifier",)))) if node else set()


def _works_on(call: Node, inputs: set[str]) -> bool:
    """As `rows.map(…)` and `JSON.parse(text)` do, but not `fail("No rows", rows)`."""
    given = (node for node in syntax.arguments(call)[:1] if node.type == "identifier")
    return not inputs.isdisjoint({*_variables(field(call, "function")), *map(text_of, given)})


def _decides(test: Node, use: Node) -> bool:
    """Whether the use is in a branch of the test, or follows one that returns."""
    for node in syntax.ancestors(test):
        if text_of(field(node, "operator")) in ("&&", "||", "??"):
            if _within(test, field(node, "left")) and _within(use, field(node, "right")):
                return True
        elif node.type in _BRANCHES:
            returns = any(syntax.find(node, ("return_statement",)))
            follows = _within(use, node.parent) and use.start_byte > node.start_byte
            is_condition = _within(test, field(node, "condition") or field(node, "value"))
            return is_condition and (_within(use, node) or (returns and follows))
    return False


def _statement(node: Node) -> Node:
    ends = ("_statement", "_declaration")
    return next((n for n in syntax.ancestors(node) if n.type.endswith(ends)), node)


def _within(node: Node, outer: Node | None) -> bool:
    return outer is not None and outer.start_byte <= node.start_byte < outer.end_byte
