"""A fix for a pull request: the outcome, what changed, what is left, then the evidence."""

from codegenie.advisories.advisory import ScanFinding
from codegenie.fix.result import FixResult, RemainingFinding
from codegenie.plugins.upgrades import Upgrade
from codegenie.report import markdown as md
from codegenie.report.fix_wording import failed_gate, fix_headline, held_back, unproven_line
from codegenie.report.repair import repairs_markdown
from codegenie.report.verify_markdown import evidence_cell, gate_evidence
from codegenie.report.wording import all_findings, asides, data_age, place, unchecked_lines

_SHOWN = 10
_FIXED = ("Package", "Advisory", "Severity")


def fix_markdown(result: FixResult) -> str:
    groups = held_back(result)
    failures = dict.fromkeys(_failure(result, group[0]) for group in groups)
    return md.document(
        f"## {'⚠️' if result.exit_code else '✅'} {fix_headline(result)}",
        _state(result),
        md.prose(result.stopped.message) if result.stopped else "",
        md.bullets(map(md.prose, unchecked_lines(result.unchecked)), 2000),
        _upgrades(result),
        md.folded("The findings that are gone", md.table(_FIXED, map(_fixed, result.fixed), 6000)),
        "### Remaining" if groups else "",
        md.table(["Package", "Advisories", "Why"], map(_remaining, groups), 12_000),
        md.folded("What the gate found", md.within(list(filter(None, failures)), 10_000)),
        repairs_markdown(result.repairs),
        *(["### The gate", *gate_evidence(result.gate)] if result.gate else []),
        md.bullets(map(md.prose, asides(result)), 4000),
        f"<sub>{md.text(data_age(result.advisories))}</sub>",
    )


def _state(result: FixResult) -> str:
    if result.branch and result.gate:
        branch, gate = md.code(result.branch), result.gate
        if result.unproven:
            return f"{branch} has **not** passed the gate. {md.prose(unproven_line(result))}"
        confidence = f"{gate.confidence} confidence, as {md.prose(gate.confidence_reason)}"
        return (
            f"The branch {branch} has passed the gate with {confidence}. Review it, then merge it."
        )
    return "Nothing was gated or written." if result.dry_run else "No branch was written."


def _upgrades(result: FixResult) -> str:
    header, rows = ["Upgrade", "Recipe", "Removes"], list(map(_upgrade, result.upgrades))
    if any(upgrade.evidence for upgrade in result.upgrades):
        header.append("Evidence")
        for row, upgrade in zip(rows, result.upgrades, strict=True):
            row.append(evidence_cell(upgrade.evidence or ""))
    return md.table(header, rows, 13_000)


def _upgrade(upgrade: Upgrade) -> list[str]:
    moves = (f"{md.code(m.package)} {md.code(m.old)} → {md.code(m.new)}" for m in upgrade.moves)
    what = "<br>".join([*moves, *map(md.prose, upgrade.notes)])
    return [what, upgrade.recipe, ", ".join(map(md.code, upgrade.advisories))]


def _fixed(finding: ScanFinding) -> list[str]:
    release = f"{finding.package}@{finding.version}"
    return [md.code(release), md.code(finding.advisory), finding.severity]


def _remaining(group: list[RemainingFinding]) -> list[str]:
    first = group[0]
    return [
        md.code(f"{first.finding.package}@{first.finding.version}"),
        ", ".join(f"{md.code(left.finding.advisory)} ({left.finding.severity})" for left in group),
        md.prose(first.message),
    ]


def _failure(result: FixResult, remaining: RemainingFinding) -> str:
    gate = failed_gate(result, remaining)
    findings = all_findings(gate) if gate else []
    lines = [f"{place(f)} {f.rule} {f.message}".strip() for f in findings[:_SHOWN]]
    name = md.code(f"{remaining.finding.package}@{remaining.finding.version}")
    return f"**{name}**\n\n" + md.code_block("\n".join(lines), limit=2500) if lines else ""
