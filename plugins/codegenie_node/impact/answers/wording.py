"""A difference in words. Arguments are never shown, and of an answer only the part that differs."""

from collections.abc import Sequence
from itertools import takewhile

from codegenie.ext import REDACTED, first_few, one_line
from codegenie_node.impact.answers.differences import Difference, Path
from codegenie_node.impact.answers.redaction import holds_a_secret, names_a_secret, redacted
from codegenie_node.impact.moved import Moved
from codegenie_node.testrun.observed import ENVIRONMENT, Call, Place

_SHOWN = 60


def message(
    difference: Difference, moves: Sequence[Moved], readers: Sequence[Place], secrets: Sequence[str]
) -> str:
    base, head = difference.base, difference.head
    who = first_few([str(moved) for moved in moves])
    if base.failed != head.failed:
        before, after = _ending(base, head, secrets), _ending(head, base, secrets)
        what = f"{before} at the base, and {after} at the head"
    elif difference.before == "returned":
        what = "gave its answer at once at the base, and gives a promise at the head"
    elif difference.effect == ENVIRONMENT:
        what = f"leaves another value in {ENVIRONMENT}.{_part(difference.path, secrets)}"
    elif difference.effect:
        before, after = _excerpts(difference, secrets)
        holder = "its object" if difference.effect == "this" else difference.effect
        part = f"{_part(difference.path, secrets)} of {holder}"
        what = f"left {part} as {before} at the base, and {after} at the head"
    else:
        before, after = _excerpts(difference, secrets)
        part = (
            f" {'an error with ' if head.failed else ''}{_part(difference.path, secrets)} as"
            if difference.path
            else ""
        )
        what = f"gave{part} {before} at the base, and {after} at the head"
    known = [f"{place.file}:{place.line}" for place in readers if place.line]
    used = f". The project reads that at {known[0]}" if known else ""
    return one_line(f"{who}: for the same arguments, {function_name(head)} {what}{used}", 1000)


def function_name(call: Call) -> str:
    joint = "." if call.api and not call.api.startswith("(") else ""
    return one_line(f"{call.package}{joint}{call.api}()", 100)


def _ending(call: Call, other: Call, secrets: Sequence[str]) -> str:
    if not call.failed:
        return "gave an answer"
    if isinstance(other.value, str) and holds_a_secret(other.value, secrets):
        return "threw"
    # A parser's later lines quote its input.
    first = redacted(call.message.strip('"'), secrets).partition("\n")[0]
    return f'threw "{one_line(first, 200)}"' if first else "threw"


def _part(path: Path, secrets: Sequence[str]) -> str:
    steps = (f"[{name}]" if name.isdigit() else f".{name}" for name in path)
    return one_line(redacted("".join(steps).removeprefix("."), secrets), 100)


def _excerpts(difference: Difference, secrets: Sequence[str]) -> tuple[str, str]:
    """Of long texts, the place where they part.

    One side may have a secret in a form that no longer looks like one, so both are blanked.
    """
    values = (difference.before, difference.after)
    is_named = any(map(names_a_secret, (*difference.path, difference.head.api)))
    if is_named or any(holds_a_secret(value, secrets) for value in values):
        old, new = (REDACTED if value[:1] in '"-0123456789' else value for value in values)
        return old, "another value" if old == new else new
    old, new = (value.replace("\n", "\\n") for value in values)
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
    start = max(shared - _SHOWN // 3, 0) if max(len(old), len(new)) > _SHOWN else 0

    def cut(text: str) -> str:
        return "…" * bool(start) + text[start : start + _SHOWN] + "…" * (len(text) > start + _SHOWN)

    return cut(old), cut(new)
