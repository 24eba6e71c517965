"""Sentences about a fix that every format shares."""

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.priority import urgency
from codegenie.fix.draft import subject_of
from codegenie.fix.result import FixResult, RemainingFinding
from codegenie.gate.result import VerifyResult
from codegenie.plugins.upgrades import Subject
from codegenie.report.documents.fix import FixDocument
from codegenie.text import one_line, plural


def fix_headline(result: FixResult) -> str:
    total = len(result.fixed) + len(result.remaining)
    if not total and any(commit.kind == "overrides" for commit in result.commits):
        return "Nothing to fix, but needless overrides are removed"
    if not total:
        return "Inconclusive: nothing was found to fix" if result.unchecked else "Nothing to fix"
    if result.dry_run:
        planned = sum(left.reason == "planned" for left in result.remaining)
        return f"The plan would fix {planned} of {plural(total, 'finding')}"
    fixed = f"{len(result.fixed)} of {plural(total, 'finding')}"
    return f"Unproven: fixed {fixed}" if result.unproven else f"Fixed {fixed}"


def unproven_line(result: FixResult | FixDocument) -> str:
    checks = "; ".join(f"{check.kind} ({one_line(check.message)})" for check in result.not_run)
    return f"The branch is unproven, so test it by hand. These checks did not run: {checks}."


def held_back(result: FixResult) -> list[list[RemainingFinding]]:
    """The findings that stay, grouped where they share a release and a cause. Worst first."""
    groups: dict[tuple[Subject, str], list[RemainingFinding]] = {}
    for left in result.remaining:
        if left.reason != "planned":
            groups.setdefault((subject_of(left.finding), left.message), []).append(left)
    return sorted(groups.values(), key=lambda group: min(urgency(left.finding) for left in group))


def removed(result: FixResult) -> list[ScanFinding]:
    """The findings that are gone, or that would be after a dry run."""
    return [*result.fixed, *(left.finding for left in result.remaining if left.reason == "planned")]


def carried_along(result: FixResult) -> list[ScanFinding]:
    """The findings that go with an upgrade that was made for another release."""
    named = {
        (upgrade.subject, advisory)
        for upgrade in result.upgrades
        for advisory in upgrade.advisories
    }
    return [f for f in removed(result) if (subject_of(f), f.advisory) not in named]


def failed_gate(result: FixResult, remaining: RemainingFinding) -> VerifyResult | None:
    """The first gate run that held a finding back."""
    finding = remaining.finding
    for rejection in result.rejected:
        same_release = rejection.upgrade.subject == subject_of(finding)
        if rejection.gate and same_release and finding.advisory in rejection.upgrade.advisories:
            return rejection.gate
    return None
