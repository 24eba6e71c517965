"""A bench run, as text and as JSON. The JSON is a contract: fields may be added, never changed."""

from collections.abc import Iterator
from typing import Any

from click import style

from codegenie.bench.run import OUTCOMES, BenchResult, CaseResult, reasons
from codegenie.report.repair import attempt_document, tokens
from codegenie.text import one_line, plural

SCHEMA_VERSION = 1
_REPLAY = "A replay tests the loop and the gate. It says nothing of how often a model succeeds."


def bench_document(result: BenchResult) -> dict[str, Any]:
    attempts = [attempt for one in result.cases for attempt in one.attempts]
    return {
        "schema_version": SCHEMA_VERSION,
        "passed": result.exit_code == 0,
        "model": result.model,
        "settings": list(result.gate.settings),
        **_counts(result),
        "attempts": len(attempts),
        "input_tokens": sum(attempt.input_tokens for attempt in attempts),
        "output_tokens": sum(attempt.output_tokens for attempt in attempts),
        "cases": [
            {
                "name": one.case.name,
                "outcome": one.outcome,
                "expected": None if one.live else one.case.expect.outcome,
                "as_expected": one.as_expected,
                "message": one.message,
                "attempts": [attempt_document(a) | {"reasons": reasons(a)} for a in one.attempts],
            }
            for one in result.cases
        ],
    }


def bench_text(result: BenchResult) -> str:
    width = max(len(one.case.name) for one in result.cases)
    attempts = [attempt for one in result.cases for attempt in one.attempts]
    counts = (f"{n} {name}" for name, n in _counts(result).items() if n or name != "inconclusive")
    odd = sum(not one.as_expected for one in result.cases)
    verdict = f"{plural(odd, 'case')} did not end as expected." if odd else "All as expected."
    return "\n".join(
        [
            *(line for one in result.cases for line in _case(one, width)),
            "",
            *(f"Setting: {one_line(setting)}" for setting in result.gate.settings),
            f"{plural(len(result.cases), 'case')}: {', '.join(counts)}. "
            f"{plural(len(attempts), 'attempt')}, {tokens(attempts)}.",
            f"Model: {one_line(result.model)}" if result.model else f"{verdict} {_REPLAY}",
        ]
    )


def _counts(result: BenchResult) -> dict[str, int]:
    return {name: sum(one.outcome == name for one in result.cases) for name in OUTCOMES}


def _case(result: CaseResult, width: int) -> Iterator[str]:
    mark = style("✓", fg="green") if result.as_expected else style("✗", fg="red")
    used = sum(one.input_tokens + one.output_tokens for one in result.attempts)
    course = one_line(" → ".join(" + ".join(reasons(one)) for one in result.attempts))
    yield f"{mark} {result.case.name:{width}}  {result.outcome:8}  {used:7,} tokens  {course}"
    if not result.as_expected:
        yield f"    {one_line(result.message, 1000)}"
        if not result.live:
            expected = result.case.expect
            yield f"    Expected: {expected.outcome}  {one_line(' → '.join(expected.attempts))}"
