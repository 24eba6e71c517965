"""A new comment that silences the compiler, or new code under an old `@ts-nocheck`."""

from collections import Counter
from collections.abc import Iterator

from codegenie_node.integrity.checked import is_type_checked, nocheck_line
from codegenie_node.integrity.escapes import new_escapes
from codegenie_node.integrity.patch import Fault, Faults, Patch
from codegenie_node.integrity.side import SourceSide
from codegenie_node.source import syntax


def check(patch: Patch) -> Faults:
    for escape in patch.once(new_escapes):
        if escape.kind == "directive":
            message = f"A new {escape.what} hides an error. Remove it, and fix the error."
            yield Fault(message, escape.path, escape.line)
    base, head = patch.base, patch.head
    silenced = [c.old for c in patch.shipped if c.old and nocheck_line(base, c.old)]
    unchecked = Counter(word for path in silenced for word, _ in _code(base, path))
    for change in patch.shipped:
        old, new = change.old, change.new
        was_checked = old is not None and old not in silenced and is_type_checked(base, old)
        if (
            new
            and (line := nocheck_line(head, new))
            and (was_checked or is_type_checked(head, new))
        ):
            if old and not was_checked and old not in silenced:
                continue
            gained = _first_gain(head, new, unchecked)
            if was_checked or (gained and old not in silenced):
                message = "A new @ts-nocheck hides every error in the file. Remove it."
                yield Fault(message, new, line)
            elif gained:
                advice = "Remove that comment, or put the code in a checked file."
                yield Fault(f"New code is hidden by the file's @ts-nocheck. {advice}", new, gained)
        elif (
            new and was_checked and "@ts-check" in base.text(old) and not is_type_checked(head, new)
        ):
            yield Fault("Without @ts-check, the file is not checked. Put it back.", new, 1)


def _code(side: SourceSide, path: str) -> Iterator[tuple[str, int]]:
    """What could hold a type error: each member that is read and each function that is called."""
    kinds = ("member_expression", "call_expression", "new_expression", "variable_declarator")
    for node in syntax.find(side.tree(path), (*kinds, "return_statement")):
        yield f"{node.type} {syntax.text_of(syntax.field(node, 'property'))}", syntax.line_of(node)


def _first_gain(side: SourceSide, path: str, unchecked: Counter[str]) -> int:
    for word, line in _code(side, path):
        unchecked[word] -= 1
        if unchecked[word] < 0:
            return line
    return 0
