"""A fix for a terminal."""

import shlex
from collections.abc import Iterator
from itertools import groupby

from click import style

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.priority import threat_labels, use_labels
from codegenie.fix.draft import subject_of
from codegenie.fix.result import FixResult
from codegenie.fix.risk import doubt_about, is_unproven
from codegenie.report.fix_wording import (
    carried_along,
    failed_gate,
    fix_headline,
    held_back,
    unproven_line,
)
from codegenie.report.repair import repair_lines
from codegenie.report.verify_text import EVIDENCE_COLOURS, verify_text
from codegenie.report.wording import (
    all_findings,
    asides,
    data_age,
    filtered_lines,
    place,
    short,
    unchecked_lines,
)
from codegenie.text import one_line, plural

_SHOWN = 3


def fix_text(result: FixResult) -> str:
    blocks = [
        "\n".join(_upgrades(result)),
        "\n".join(_commits(result)),
        "\n".join(_remaining(result)),
        "\n".join(repair_lines(result.repairs)),
        verify_text(result.gate) if result.gate else "",
        "\n".join(one_line(aside, 1000) for aside in asides(result)),
        "\n".join(_outcome(result)),
    ]
    return "\n\n".join(filter(None, blocks))


def _upgrades(result: FixResult) -> Iterator[str]:
    if result.upgrades:
        yield style("Planned" if result.dry_run else "Upgraded", bold=True)
    known = {f.advisory: f for f in (*result.fixed, *(left.finding for left in result.remaining))}
    for upgrade in result.upgrades:
        names = (_labelled(known[name]) if name in known else name for name in upgrade.advisories)
        advisories = style(one_line(", ".join(names)), dim=True)
        word = upgrade.evidence
        evidence = f"  {style(one_line(word), fg=EVIDENCE_COLOURS.get(word))}" if word else ""
        yield f"  {upgrade.recipe:8}  {one_line(str(upgrade))}{evidence}  {advisories}"
        yield from (f"{'':12}{one_line(note)}" for note in upgrade.notes)
        if not result.dry_run and is_unproven(upgrade):
            yield style(f"{'':12}Unproven: {doubt_about(upgrade)}.", fg="yellow")
    if along := carried_along(result):
        yield style("These go too" if result.dry_run else "Also gone", bold=True)
    for subject, findings in groupby(along, subject_of):
        advisories = style(one_line(", ".join(gone.advisory for gone in findings)), dim=True)
        yield f"  {one_line('@'.join(subject))}  {advisories}"


def _labelled(finding: ScanFinding, *labels: str) -> str:
    said = ", ".join((*labels, *threat_labels(finding)))
    return f"{finding.advisory} ({said})" if said else finding.advisory


def _commits(result: FixResult) -> Iterator[str]:
    if not any(commit.kind != "together" for commit in result.commits):
        return
    yield style("Commits", bold=True)
    for commit in result.commits:
        yield f"  {short(commit.commit)}  {one_line(commit.title)}"
        if commit.kind == "overrides":
            yield from (f"{'':14}{one_line(note)}" for note in commit.notes)


def _remaining(result: FixResult) -> Iterator[str]:
    if groups := held_back(result):
        yield style("Remaining", bold=True)
    for group in groups:
        first = group[0]
        name = one_line(f"{first.finding.package}@{first.finding.version}")
        advisories = ", ".join(_labelled(left.finding, left.finding.severity) for left in group)
        use = style(f"  {', '.join(uses)}", dim=True) if (uses := use_labels(first.finding)) else ""
        yield f"  {style(name, bold=True)}  {one_line(advisories)}{use}"
        if not result.stopped or first.message != result.stopped.message:
            yield f"    {style(first.reason, fg='yellow')}: {one_line(first.message, 1000)}"
        if len(first.chain) > 1:
            yield f"    Chain: {one_line(' > '.join(first.chain), 1000)}"
        if first.step and first.step not in first.message:
            yield f"    Next: {one_line(first.step)}"
        if gate := failed_gate(result, first):
            findings = [finding for finding in all_findings(gate) if not finding.waived]
            for finding in findings[:_SHOWN]:
                yield f"      {one_line(f'{place(finding)} {finding.rule} {finding.message}')}"
            if len(findings) > _SHOWN:
                yield f"      … and {len(findings) - _SHOWN} more; --format json lists all."


def _outcome(result: FixResult) -> Iterator[str]:
    if result.stopped:
        yield style(one_line(result.stopped.message, 1000), fg="yellow")
    if result.unproven:
        yield style(unproven_line(result), fg="yellow")
    yield from (style(line, fg="yellow") for line in unchecked_lines(result.unchecked))
    yield from filtered_lines(result)
    for bundle in result.bundles:
        yield style(one_line(str(bundle), 1000), fg=None if bundle.rebuilt else "yellow")
    headline = style(fix_headline(result), fg="yellow" if result.exit_code else "green", bold=True)
    if result.branch:
        state = "on the branch" if result.changed else "already on the branch"
        yield f"{headline}, {state} {one_line(result.branch)}."
        commits = shlex.quote(f"{short(result.base)}..{result.branch}")
        yield f"Review it: git log -p {one_line(commits)}"
    elif result.dry_run:
        yield f"{headline}. Nothing was gated or written."
    else:
        yield f"{headline}. No branch was written."
    if (runs := result.gate_runs).whole:
        narrow = f", and {plural(runs.narrow, 'narrow one')}" if runs.narrow else ""
        yield style(f"It took {plural(runs.whole, 'whole run')} of the gate{narrow}.", dim=True)
    yield style(data_age(result.advisories), dim=True)
