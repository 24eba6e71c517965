"""A gate run for a pull request: the verdict, then what to do, then the evidence."""

from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.report import markdown as md
from codegenie.report.evidence import TITLE, Row, evidence_gaps, evidence_rows
from codegenie.report.wording import all_findings, conditions, headline, place, short
from codegenie.text import plural
from codegenie.trust import Finding

OPEN_FINDINGS = 5
_MARKS = {"passed": "✅", "failed": "❌", "degraded": "⚠️", "not_applicable": "—", "skipped": "—"}
_EVIDENCE_MARKS = {"exercised": "✅ ", "partial": "⚠️ ", "unexercised": "⚠️ "}
_VERDICTS = {"pass": "✅ Pass", "fail": "❌ Fail", "inconclusive": "⚠️ Inconclusive"}
_NEXT = {
    "pass": "",
    "fail": "Mend the findings below.",
    "inconclusive": "Nothing shows that this patch works, so review and test it by hand.",
}


def verify_markdown(result: VerifyResult) -> str:
    findings = sorted(all_findings(result), key=lambda finding: finding.waived)
    blocks = [_finding(finding) for finding in findings]
    first, rest = blocks[:OPEN_FINDINGS], blocks[OPEN_FINDINGS:]
    return md.document(
        f"## {_VERDICTS[result.verdict]}: {md.text(headline(result))}",
        _what_to_do(result),
        md.within(first, 22_000),
        md.folded(plural(len(rest), "more finding"), md.within(rest, 20_000)),
        *gate_evidence(result),
    )


def gate_evidence(result: VerifyResult) -> list[str]:
    """The blocks that say what ran and under which conditions, for any report with a gate."""
    return [
        md.table(["", "Signal", "Result", "Time"], map(_row, result.signals), 6000),
        *_packages(result),
        md.bullets(map(md.prose, sorted(conditions(result), key=_is_setting)), 4000),
        f"<sub>codegenie · base {md.code(short(result.base))} · head {md.code(short(result.head))}"
        f" · jail {md.code(result.jail)} · {result.duration_s:.1f} s</sub>",
    ]


def evidence_cell(evidence: str) -> str:
    return _EVIDENCE_MARKS.get(evidence, "") + md.text(evidence)


def _packages(result: VerifyResult) -> list[str]:
    table = md.table(["Evidence", "Package", ""], map(_package, evidence_rows(result)), 4000)
    gaps = md.bullets(map(md.prose, evidence_gaps(result)), 2000)
    return [f"**{TITLE}**", table, gaps] if table or gaps else []


def _package(row: Row) -> list[str]:
    return [evidence_cell(row.evidence), md.code(row.subject), md.text(row.detail)]


def _is_setting(condition: str) -> bool:
    """Settings can be many, and must not crowd out a waiver or a weaker jail."""
    return condition.startswith(("Setting", "From"))


def _what_to_do(result: VerifyResult) -> str:
    steps = [
        f"{md.code(check.kind)}: {md.prose(check.signal.remedy)}"
        for check in result.signals
        if check.signal.remedy
    ]
    if steps:
        return f"**What to do**\n\n{md.bullets(steps, 6000)}"
    return _NEXT[result.verdict] and f"**What to do:** {_NEXT[result.verdict]}"


def _finding(finding: Finding) -> str:
    first, _, rest = finding.message.partition("\n")
    labels = [
        f"**{md.code(place(finding))}**" if finding.path else "",
        md.code(finding.rule) + (" (waived)" if finding.waived else ""),
    ]
    title = f"{' · '.join(filter(None, labels))}: {md.prose(first, 600)}"
    source = "" if finding.source is None else f"{finding.line} | {finding.source.strip()}"
    detail = "\n\n".join(part for part in (source, rest) if part.strip())
    return f"{title}\n\n{md.code_block(detail, limit=3000)}" if detail else title


def _row(result: SignalResult) -> list[str]:
    signal = result.signal
    summary = md.prose(signal.summary or signal.status, 300)
    if signal.status not in ("passed", "failed"):
        status = "not checked" if signal.status == "degraded" else signal.status.replace("_", " ")
        summary = f"*{status}:* {summary}"
    duration = "" if signal.passed is None else f"{result.duration_s:.1f}&nbsp;s"
    return [_MARKS[signal.status], md.code(result.kind), summary, duration]
