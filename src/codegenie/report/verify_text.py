"""A gate run for a terminal."""

import os
import textwrap
from collections.abc import Iterator
from pathlib import Path

from click import style

from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.report.evidence import TITLE, evidence_gaps, evidence_rows
from codegenie.report.wording import conditions, headline, place, short
from codegenie.text import one_line, printable
from codegenie.trust import Finding

MAX_FINDINGS = 30
MAX_PACKAGES = 20
MAX_GAPS = 10
_MARKS = {
    "passed": ("✓", "green"),
    "failed": ("✗", "red"),
    "degraded": ("?", "yellow"),
    "not_applicable": ("-", None),
    "skipped": ("-", None),
}
EVIDENCE_COLOURS = {"exercised": "green", "partial": "yellow", "unexercised": "yellow"}
_VERDICT_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}


def verify_text(result: VerifyResult) -> str:
    width = max((len(signal.kind) for signal in result.signals), default=0)
    lines = [_row(signal, width) for signal in result.signals]
    lines += _evidence(result)
    for signal in result.signals:
        lines += explanation(signal)
    verdict = style(result.verdict.upper(), fg=_VERDICT_COLOURS[result.verdict], bold=True)
    about = (
        f"base {short(result.base)}, head {short(result.head)}, jail {result.jail}, "
        f"{result.duration_s:.1f} s"
    )
    return "\n".join(
        [
            *lines,
            "",
            f"{verdict}: {headline(result)}",
            *(one_line(condition, 1000) for condition in conditions(result)),
            style(about, dim=True),
            style(f"Logs: {one_line(_nearby(result.logs), 1000)}", dim=True),
        ]
    )


def explanation(result: SignalResult) -> Iterator[str]:
    """A signal's findings and its remedy, each after an empty line."""
    findings = result.signal.findings
    for finding in findings[:MAX_FINDINGS]:
        yield from ("", *_finding(finding))
    if len(findings) > MAX_FINDINGS:
        yield from ("", _more(len(findings) - MAX_FINDINGS))
    if result.signal.remedy:
        yield from ("", f"{style(result.kind, bold=True)}: {_indented(result.signal.remedy)}")


def _evidence(result: VerifyResult) -> Iterator[str]:
    rows, gaps = evidence_rows(result), evidence_gaps(result)
    if rows or gaps:
        yield from ("", style(TITLE, bold=True))
    width = max((len(one_line(row.subject)) for row in rows[:MAX_PACKAGES]), default=0)
    for row in rows[:MAX_PACKAGES]:
        word = style(f"{row.evidence:11}", fg=EVIDENCE_COLOURS.get(row.evidence))
        yield f"  {word}  {one_line(row.subject):{width}}  {one_line(row.detail)}"
    yield from (f"  {one_line(gap, 500)}" for gap in gaps[:MAX_GAPS])
    if hidden := len(rows[MAX_PACKAGES:]) + len(gaps[MAX_GAPS:]):
        yield f"  {_more(hidden)}"


def _more(count: int) -> str:
    return f"… and {count} more; --format json lists all."


def _row(result: SignalResult, width: int) -> str:
    signal = result.signal
    mark, colour = _MARKS[signal.status]
    summary = one_line(signal.summary or signal.status)
    if signal.passed is None:
        row = f"{mark} {result.kind:{width}}  {signal.status.replace('_', ' ')}: {summary}"
        return style(row, dim=True)
    duration = style(f"({result.duration_s:.1f} s)", dim=True)
    return f"{style(mark, fg=colour, bold=True)} {result.kind:{width}}  {summary} {duration}"


def _finding(finding: Finding) -> Iterator[str]:
    where = style(one_line(place(finding)), bold=True) + "  " if finding.path else ""
    rule = one_line(finding.rule) + (" (waived)" if finding.waived else "")
    rule = style(rule, fg="yellow" if finding.waived else "red")
    yield f"{where}{rule}  {_indented(finding.message[:8000])}"
    if finding.source is not None:
        source = printable(finding.source).replace("\t", " ").rstrip()
        yield style(f"{finding.line:>6} | ", dim=True) + source
        if finding.column and finding.column <= len(source) + 1:
            yield style(f"{'':>6} | ", dim=True) + " " * (finding.column - 1) + style("^", fg="red")


def _indented(text: str) -> str:
    """Later lines get a bar, so that none can pose as a line of the report."""
    first, _, rest = printable(text).partition("\n")
    return f"{first}\n{textwrap.indent(rest, '     | ', lambda _: True)}" if rest else first


def _nearby(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
