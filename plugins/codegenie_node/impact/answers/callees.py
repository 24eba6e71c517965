"""The calls in a piece of code, by their place and by the name that they call."""

import re
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from codegenie_node.source import syntax
from codegenie_node.source.syntax import field, text_of
from codegenie_node.testrun.scripts import ScriptText

CALLS = ("call_expression", "new_expression")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


@dataclass(frozen=True)
class Code(ScriptText):
    @cached_property
    def root(self) -> Node:
        return syntax.parse(self.file, _NOT_ASCII.sub("_", self.text))

    @cached_property
    def calls(self) -> list[Node]:
        found = syntax.find(self.root, CALLS)
        return sorted(found, key=lambda call: callee(call).start_byte)

    def offset(self, line: int, column: int) -> int:
        """The line counts from 1, and the column from 0. Outside the text it is -1."""
        return self.starts[line - 1] + column if 0 < line <= len(self.starts) else -1

    def call_at(self, offset: int) -> Node | None:
        """V8 places a call at its name, at its parenthesis, or at `new`."""
        node = self.root.descendant_for_byte_range(max(offset, 0), max(offset, 0) + 1)
        around = (node, *syntax.ancestors(node)) if node and offset >= 0 else ()
        return next((n for n in around if n.type in CALLS), None)


def callee(call: Node) -> Node:
    """The last name of what is called: `b` in `a.b()`, and in a compiler's `(0, a.b)()`."""
    node = syntax.unwrap(field(call, "function") or field(call, "constructor") or call)
    if node.type == "sequence_expression":
        node = syntax.parts(node)[-1]
    return field(node, "property") or node


def called_name(call: Node) -> str:
    """A compiler's `left_pad_1.default` is `left_pad.default`."""
    name = callee(call)
    if text_of(name) != "default":
        return text_of(name)
    return re.sub(r"^(import_|_)|_?\d*$", "", text_of(field(name.parent, "object"))) + ".default"
