"""Where a test file itself uses a package that has moved, and where it mends one."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from codegenie_node.impact.moved import Moved
from codegenie_node.integrity.assertions import chain
from codegenie_node.source import syntax
from codegenie_node.source.usage import Use

_REPLACES_MEMBERS = re.compile(
    r"assign|definePropert(y|ies)|set|setPrototypeOf|method|getter|property|spyOn|stub|replace\w*"
    r"|mixin"
)
_REPLACES_MODULES = re.compile(
    r"(do|set)?[mM]ock|module|unstable_mockModule|registerMock|replace\w*"
)
_HOOKS_THE_LOADER = re.compile(
    r"require\.cache|\._load\b|\._resolveFilename|prototype\.require|registerHooks|nextResolve"
    r"|proxyquire|esmock|rewire"
)
_CALLS = ("call_expression", "new_expression")
_TOOLS = ("Object", "Reflect", "jest", "vi", "sinon", "sandbox", "td", "mock", "mockery", "t")


@dataclass(frozen=True)
class OwnUses:
    """Of one file, on one side."""

    path: str
    text: str
    uses: Sequence[Use]
    moved: Callable[[str], Moved | None]
    """Given a package's name."""

    @cached_property
    def root(self) -> Node:
        return syntax.parse(self.path, self.text)

    @cached_property
    def specifiers(self) -> dict[Node, Moved]:
        """The strings that name such a package."""
        strings = syntax.find(self.root, ("string", "template_string"))
        names = ((n, syntax.package_name(syntax.string_value(n) or ".")) for n in strings)
        return {node: moved for node, name in names if name and (moved := self.moved(name))}

    @cached_property
    def calls(self) -> list[Node]:
        places = (self._node(use) for use in self.uses if use.role == "call")
        found = (next((n for n in syntax.ancestors(p) if n.type in _CALLS), None) for p in places)
        return [call for call in found if call]

    @cached_property
    def lines(self) -> set[int]:
        spans = [*self.calls, *self.specifiers]
        spans += [whole_import(i) for i in syntax.imports(self.root) if self._is_moved(i.specifier)]
        return {use.line for use in self.uses} | {n for span in spans for n in lines_of(span)}

    @cached_property
    def mends(self) -> dict[int, Moved]:
        """By line."""
        return {syntax.line_of(node): moved for node, moved in self._mends()}

    def _mends(self) -> Iterator[tuple[Node, Moved]]:
        for use in self.uses:
            moved, node = self.moved(use.chain.package), self._node(use)
            is_own_object = any(step.kind != "get" for step in use.chain.steps)
            if moved and not is_own_object and use.role in ("write", "read", "call"):
                is_mixin = use.role == "call" and use.chain.names[-1] == "mixin"
                if use.role == "write" or is_mixin or _is_given_to(node, _REPLACES_MEMBERS):
                    yield node, moved
        hooks = _HOOKS_THE_LOADER.search(self.text)
        imports = {found.node for found in syntax.imports(self.root)}
        for node, moved in self.specifiers.items():
            is_import = not imports.isdisjoint(list(syntax.ancestors(node))[:2])
            if _is_given_to(node, _REPLACES_MODULES) or (hooks and not is_import):
                yield node, moved

    def _is_moved(self, specifier: str) -> bool:
        return bool(self.moved(syntax.package_name(specifier) or ""))

    def _node(self, use: Use) -> Node:
        line = self._rows[use.line - 1].encode("utf-16-le", "replace")[: 2 * use.column]
        point = use.line - 1, len(line.decode("utf-16-le", "replace").encode())
        return self.root.descendant_for_point_range(point, point) or self.root

    @cached_property
    def _rows(self) -> list[str]:
        return self.text.split("\n")


def lines_of(node: Node) -> range:
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def whole_import(found: syntax.Import) -> Node:
    """With the names that it binds."""
    above = (node for node in syntax.ancestors(found.node) if node.type == "variable_declarator")
    return next(above, found.node) if found.bindings else found.node


def _is_given_to(node: Node, method: re.Pattern[str]) -> bool:
    """Whether it is in the first argument of such a method of a tool for mocks."""
    call = next((above for above in syntax.ancestors(node) if above.type in _CALLS), None)
    while call and chain(call) == ["require"]:
        call = next((above for above in syntax.ancestors(call) if above.type in _CALLS), None)
    first = call and syntax.first_argument(call)
    if not first or not first.start_byte <= node.start_byte < first.end_byte:
        return False
    names = chain(call)
    return names[0] in _TOOLS and bool(method.fullmatch(names[-1]))
