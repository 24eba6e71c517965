"""A bench run, as text and as JSON."""

from collections.abc import Iterator

from click import style

from codegenie.bench.run import OUTCOMES, BenchResult, CaseResult, reasons
from codegenie.report.as_json import attempt_document
from codegenie.report.documents import document_from
from codegenie.report.documents.bench import BenchAttemptDocument, BenchDocument, CaseDocument
from codegenie.report.repair import tokens
from codegenie.text import one_line, plural

_REPLAY = "A replay tests the loop and the gate. It says nothing of how often a model succeeds."


def bench_document(result: BenchResult) -> BenchDocument:
    attempts = [attempt for case in result.cases for attempt in case.attempts]
    return BenchDocument(
        passed=result.exit_code == 0,
        model=result.model,
        settings=list(result.gate.settings),
        **_counts(result),
        attempts=len(attempts),
        input_tokens=sum(attempt.input_tokens for attempt in attempts),
        output_tokens=sum(attempt.output_tokens for attempt in attempts),
        cases=list(map(_case_document, result.cases)),
    )


def _case_document(result: CaseResult) -> CaseDocument:
    attempts = [
        document_from(BenchAttemptDocument, attempt_document(attempt), reasons=reasons(attempt))
        for attempt in result.attempts
    ]
    expected = None if result.live else result.case.expect.outcome
    return document_from(CaseDocument, result, result.case, expected=expected, attempts=attempts)


def bench_text(result: BenchResult) -> str:
    width = max(len(ran.case.name) for ran in result.cases)
    attempts = [attempt for case in result.cases for attempt in case.attempts]
    counts = (f"{n} {name}" for name, n in _counts(result).items() if n or name != "inconclusive")
    odd = sum(not case.as_expected for case in result.cases)
    verdict = f"{plural(odd, 'case')} did not end as expected." if odd else "All as expected."
    return "\n".join(
        [
            *(line for case in result.cases for line in _case(case, width)),
            "",
            *(f"Setting: {one_line(setting)}" for setting in result.gate.settings),
            f"{plural(len(result.cases), 'case')}: {', '.join(counts)}. "
            f"{plural(len(attempts), 'attempt')}, {tokens(attempts)}.",
            f"Model: {one_line(result.model)}" if result.model else f"{verdict} {_REPLAY}",
        ]
    )


def _counts(result: BenchResult) -> dict[str, int]:
    return {name: sum(case.outcome == name for case in result.cases) for name in OUTCOMES}


def _case(result: CaseResult, width: int) -> Iterator[str]:
    mark = style("✓", fg="green") if result.as_expected else style("✗", fg="red")
    used = sum(attempt.input_tokens + attempt.output_tokens for attempt in result.attempts)
    course = one_line(" → ".join(" + ".join(reasons(attempt)) for attempt in result.attempts))
    yield f"{mark} {result.case.name:{width}}  {result.outcome:8}  {used:7,} tokens  {course}"
    if not result.as_expected:
        yield f"    {one_line(result.message, 1000)}"
        if not result.live:
            expected = result.case.expect
            yield f"    Expected: {expected.outcome}  {one_line(' → '.join(expected.attempts))}"
