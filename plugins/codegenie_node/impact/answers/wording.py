"""A difference in words. Arguments are never shown, and of an answer only the part that differs."""

import re
from collections.abc import Sequence
from itertools import takewhile

from codegenie import GateContext
from codegenie.ext import REDACTED, Redactor, first_few, one_line
from codegenie_node.impact.answers.differences import Difference, Path
from codegenie_node.impact.moved import Moved
from codegenie_node.settings import TestsSettings
from codegenie_node.testrun.observed import ENVIRONMENT, Call, Place

_SHOWN = 60
_SHORTEST_SECRET = 4
_SECRET_NAME = re.compile(
    r"(?i)secret|passw|pwd|pass$|token|credential|auth|key$|cookie|session|salt|dsn"
)


def secret_values(context: GateContext) -> list[str]:
    """What the settings give the tests, and nobody should see. The longest comes first."""
    tests = context.settings[TestsSettings]
    values = [
        value for name, value in tests.env.items() if _SECRET_NAME.search(name) or "@" in value
    ]
    values += [service.password or "" for service in tests.services.values()]
    return sorted(
        (value for value in values if len(value) >= _SHORTEST_SECRET), key=len, reverse=True
    )


def message(
    difference: Difference, moves: Sequence[Moved], readers: Sequence[Place], secrets: Sequence[str]
) -> str:
    base, head = difference.base, difference.head
    who = first_few([str(moved) for moved in moves])
    if base.failed != head.failed:
        what = f"{_ending(base, secrets)} at the base, and {_ending(head, secrets)} at the head"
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


def _ending(call: Call, secrets: Sequence[str]) -> str:
    if not call.failed:
        return "gave an answer"
    # A parser's later lines quote its input.
    first = _hidden(call.message.strip('"'), secrets).partition("\n")[0]
    return f'threw "{one_line(first, 200)}"' if first else "threw"


def _part(path: Path, secrets: Sequence[str]) -> str:
    steps = (f"[{name}]" if name.isdigit() else f".{name}" for name in path)
    return one_line(_hidden("".join(steps).removeprefix("."), secrets), 100)


def _excerpts(difference: Difference, secrets: Sequence[str]) -> tuple[str, str]:
    """Of long texts, the place where they part."""
    values = (difference.before, difference.after)
    if any(map(_SECRET_NAME.search, (*difference.path, difference.head.api))):
        old, new = (REDACTED if value[:1] in '"-0123456789' else value for value in values)
        return old, "another value" if old == new else new
    old, new = (_hidden(value, secrets).replace("\n", "\\n") for value in values)
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
    start = max(shared - _SHOWN // 3, 0) if max(len(old), len(new)) > _SHOWN else 0

    def cut(text: str) -> str:
        return "…" * bool(start) + text[start : start + _SHOWN] + "…" * (len(text) > start + _SHOWN)

    return cut(old), "another value" if old == new else cut(new)


def _hidden(text: str, secrets: Sequence[str]) -> str:
    for value in secrets:
        text = text.replace(value, REDACTED)
    text = re.sub(
        rf"((?:{_SECRET_NAME.pattern[4:].replace('$', '')})\w*[\"']?\s*[=:]\s*[\"']?)[^\s&\"',;]+",
        rf"\1{REDACTED}",
        text,
        flags=re.I,
    )
    return Redactor()(text)
