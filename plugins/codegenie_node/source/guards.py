"""Whether code is ready for a package, or a part of one, to be missing."""

from collections.abc import Sequence

from tree_sitter import Node

from codegenie_node.source import syntax
from codegenie_node.source.flow import Mention
from codegenie_node.source.syntax import field, text_of

_BRANCHES = ("if_statement", "ternary_expression", "switch_statement")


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

    def __init__(self, mentions: Sequence[Mention]) -> None:
        self._mentions = mentions
        tests = [m for m in mentions if m.role == "test" and _is_member(m)]
        called = {m.chain.names[:-1] for m in mentions if m.role == "call"}
        self._tested = {m.chain.names for m in tests}
        # `if (yaml.dump)` chooses between releases, and `if (req.user)` does not.
        self._forks = [m for m in tests if m.chain.names in called]
        self._forks += [
            m
            for m in mentions
            if "version" in "".join(m.chain.names[1:3]).lower()
            and any(_within(m.node, field(n, "condition")) for n in syntax.ancestors(m.node))
        ]

    def asked_about(self, mention: Mention) -> frozenset[int]:
        """The numbers of the steps whose result the file tests for."""
        names = mention.chain.names
        return frozenset(n for n in range(len(names) - 1) if names[: n + 2] in self._tested)

    def has_fallback(self, mention: Mention) -> bool:
        """A `catch` only counts if it tries the package another way: most just report an error."""
        if mention.optional:
            return True
        package = mention.chain.package
        if handler := handler_of(mention.node):
            others = (m for m in self._mentions if m.chain.package == package and m.role == "call")
            if any(_within(m.node, handler) and _is_like(m, mention) for m in others):
                return True
        forks = (fork for fork in self._forks if fork.chain.package == package)
        return any(_decides(fork.node, mention.node) for fork in forks)


def _is_member(mention: Mention) -> bool:
    return bool(mention.chain.steps) and mention.chain.steps[-1].kind == "get"


def _is_like(first: Mention, second: Mention) -> bool:
    return first.chain.names[:-2] == second.chain.names[:-2] and "callback" not in first.chain.names


def _decides(test: Node, use: Node) -> bool:
    """Whether the use is in a branch of the test, or follows one that returns."""
    branch = next((n for n in syntax.ancestors(test) if n.type in _BRANCHES), None)
    if branch is None or not _within(test, field(branch, "condition") or field(branch, "value")):
        # The answer is kept in a variable, which may decide any branch in its scope.
        scope = _statement(test).parent
        return _within(use, scope) and any(n.type in _BRANCHES for n in syntax.ancestors(use))
    returns = any(syntax.find(branch, ("return_statement",)))
    follows = _within(use, branch.parent) and use.start_byte > branch.start_byte
    return _within(use, branch) or (returns and follows)


def _statement(node: Node) -> Node:
    ends = ("_statement", "_declaration")
    return next((n for n in syntax.ancestors(node) if n.type.endswith(ends)), node)


def _within(node: Node, outer: Node | None) -> bool:
    return outer is not None and outer.start_byte <= node.start_byte < outer.end_byte
