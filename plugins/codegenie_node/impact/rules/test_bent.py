"""A test of the base fails against the head, and passes there only because the patch edits it."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from codegenie.ext import first_few, one_line
from codegenie_node.impact.bent.trial import trial_of
from codegenie_node.impact.change import Impact
from codegenie_node.impact.outcome import Fault, Outcome
from codegenie_node.testrun.wording import MAX_FINDINGS


def check(impact: Impact) -> Iterator[Outcome]:
    trial = impact.context.shared(trial_of)
    yield from trial.notes
    for broken in [broken for broken in trial.broken if not broken.mends][:MAX_FINDINGS]:
        edited = first_few(broken.edited, 3) or "the tests"
        message = (
            f'{broken.subject}: "{broken.case.name}" passes at the base, and at the head only with '
            f"the patch's edits to {edited}. Without them: {broken.failure}"
        )
        line = broken.case.line if broken.path == broken.case.file else None
        yield Fault(one_line(message, 1200), broken.path, _at_head(impact, broken.path, line))


def _at_head(impact: Impact, path: str | None, line: int | None) -> int | None:
    """Reports quote the head's file, where the line may have moved."""
    base, head = impact.context.base, impact.context.head
    if not path or not line or path not in base or path not in head:
        return None
    old, new = (side.text(path).split("\n") for side in (base, head))
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if start < line <= end:
            return max(min(new_start + line - start, new_end), 1)
    return None
