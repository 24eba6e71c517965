"""A model's repairs, as text and as Markdown."""

import shlex
from collections.abc import Iterator, Sequence

from click import style

from codegenie.fix.repair.result import Attempt, HandOver, Repair, faults
from codegenie.report import markdown as md
from codegenie.report.wording import place, short
from codegenie.text import one_line, plural

_SHOWN = 5


def tokens(attempts: Sequence[Attempt]) -> str:
    sent = sum(attempt.input_tokens for attempt in attempts)
    return f"{sent:,} tokens in, {sum(attempt.output_tokens for attempt in attempts):,} out"


def repairs_markdown(repairs: Sequence[Repair]) -> str:
    if not repairs:
        return ""
    heading = f"### Model repairs\n\nBy {md.code(repairs[0].model)}: {_total(repairs)}."
    return md.within([heading, *map(_markdown, repairs)], 10_000)


def repair_lines(repairs: Sequence[Repair]) -> Iterator[str]:
    if repairs:
        yield f"{style('Model repairs', bold=True)}  {repairs[0].model}: {_total(repairs)}"
    for repair in repairs:
        colour = "green" if repair.repaired else "yellow"
        yield f"  {one_line(str(repair.upgrade))}: {style(_state(repair), fg=colour)}"
        for attempt in repair.attempts:
            yield f"    {attempt.number}. {attempt.outcome}: {one_line(attempt.message)}"
            if attempt.outcome == "gave_up" and attempt.summary:
                yield f"       The model says: {attempt.summary}"
        if over := repair.hand_over:
            yield f"    {_best(over)}"
            yield from (f"      {line}" for line in _faults(over.attempt))
            command = f"git apply {shlex.quote(str(over.patch))}"
            yield f"    To go on from it, at {short(over.applies_to)}: {one_line(command, 2000)}"


def _markdown(repair: Repair) -> str:
    rows = (
        [str(tried.number), md.prose(tried.message), ", ".join(map(md.code, tried.files[:10]))]
        for tried in repair.attempts
    )
    blocks = [
        f"{md.code(str(repair.upgrade))}: {md.prose(_state(repair))}",
        md.table(["Attempt", "Result", "Files"], rows),
    ]
    if over := repair.hand_over:
        why = "\n".join(_faults(over.attempt))
        where = f"It is kept as {md.code(over.patch.name)}, a patch on {short(over.applies_to)}."
        blocks += [f"{_best(over)} {where}", why and md.code_block(why, limit=2000)]
    return "\n\n".join(filter(None, blocks))


def _total(repairs: Sequence[Repair]) -> str:
    attempts = [attempt for repair in repairs for attempt in repair.attempts]
    return f"{plural(len(attempts), 'attempt')}, {tokens(attempts)}"


def _state(repair: Repair) -> str:
    if repair.stopped:
        return f"left to a person. {one_line(repair.stopped.message, 1000)}"
    return "repaired. Review the model's edits: the gate knows only what the checks cover."


def _best(over: HandOver) -> str:
    return f"Attempt {over.attempt.number} got furthest, and is not fit to merge."


def _faults(attempt: Attempt) -> list[str]:
    return [one_line(f"{place(f)} {f.rule} {f.message}") for f in faults(attempt.gate)[:_SHOWN]]
