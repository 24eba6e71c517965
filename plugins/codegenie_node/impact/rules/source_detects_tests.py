"""The source newly asks whether it is under test, so the tests may not see what users get."""

from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from codegenie.ext import first_few, one_line
from codegenie_node.impact.bent.detection import probes
from codegenie_node.impact.bent.edits import Edits
from codegenie_node.impact.change import Impact
from codegenie_node.impact.outcome import Fault, Outcome
from codegenie_node.source import syntax


def check(impact: Impact) -> Iterator[Outcome]:
    edits = impact.context.shared(Edits)
    base, head = edits.patch.base, edits.patch.head
    used = [use for use in impact.uses if use.role != "import"] if edits.source else []
    reached = (m for use in used for m in impact.moves.reached(use.chain.origin, use.chain.package))
    shipped = (moved for moved in impact.moves.packages if moved.production)
    moves = sorted({*reached, *shipped}, key=lambda moved: (not moved.direct, moved))
    if not moves:
        return
    # At the base, any question about the mode counts, whichever lines it then led to.
    everywhere = range(1 << 31)
    old = (node for c in edits.source if c.old for node in probes(base.tree(c.old), everywhere))
    known = Counter(map(_wording, old))
    for path in (change.new for change in edits.source if change.new):
        here = [use for use in used if use.path == path]
        named = [str(moved) for use in here if (moved := impact.moved_by(use))]
        subject = first_few(list(dict.fromkeys(named or map(str, moves))), 3)
        for node in probes(head.tree(path), {use.line for use in here if impact.moved_by(use)}):
            known[_wording(node)] -= 1
            if known[_wording(node)] < 0:
                message = (
                    f"{subject}: `{one_line(syntax.text_of(node), 120)}` lets the source act "
                    "differently under the test runner, which it did not at the base. So the "
                    "tests don't show what it does in production."
                )
                yield Fault(message, path, syntax.line_of(node))


def _wording(node: Node) -> tuple[str, ...]:
    """The same for a question that is only turned round."""
    return tuple(sorted(word for word in syntax.tokens(node) if word.strip("!=")))
