"""A scan for a pull request or an issue."""

import re

from codegenie.advisories.advisory import ScanFinding, is_malware
from codegenie.advisories.priority import threat_labels, urgency, use_labels
from codegenie.report import markdown as md
from codegenie.report.scan_wording import exploit_sources, tally
from codegenie.report.wording import sources_of, unchecked_lines, until
from codegenie.scan.result import ScanResult
from codegenie.text import plural

OPEN_FINDINGS = 15
_HEADER = ("Severity", "Package", "Advisory", "Fixed in")


def scan_markdown(result: ScanResult) -> str:
    findings = worst_first(result)
    placed = result.spans_files
    rows = [_row(finding, placed) for finding in findings]
    first, rest = rows[:OPEN_FINDINGS], rows[OPEN_FINDINGS:]
    ignored = (
        f"{advisory_link(rule.finding.advisory)} in {_release(rule.finding)}"
        f"{until(rule) and ',' + until(rule)}: {md.text(rule.reason)}"
        for rule in result.ignored
    )
    unscanned = (f"{md.code(gap.package)}: {md.prose(gap.reason)}" for gap in result.unscanned)
    sources = [*sources_of(result), *exploit_sources(result)]
    return md.document(
        _headline(result, findings),
        md.bullets(map(md.prose, unchecked_lines(result.unchecked)), 4000),
        _what_to_do(findings),
        md.table(_HEADER, first, 15_000),
        md.folded(plural(len(rest), "more finding"), md.table(_HEADER, rest, 30_000)),
        md.folded(f"{len(result.ignored)} ignored", md.bullets(ignored, 4000)),
        md.folded(f"{len(result.unscanned)} not scanned", md.bullets(unscanned, 4000)),
        md.bullets(map(md.prose, result.notes), 4000),
        f"<sub>codegenie · {' · '.join(md.text(line, 1000) for line in sources)}</sub>",
    )


def worst_first(result: ScanResult) -> list[ScanFinding]:
    return sorted(result.findings, key=urgency)


def advisory_url(advisory: str) -> str | None:
    """None for an id that could change what the address means."""
    plain = re.fullmatch(r"[A-Za-z]+-[A-Za-z0-9-]{1,100}", advisory)
    return f"https://osv.dev/vulnerability/{advisory}" if plain else None


def advisory_link(advisory: str) -> str:
    url = advisory_url(advisory)
    return f"[{advisory}]({url})" if url else md.code(advisory)


def _headline(result: ScanResult, findings: list[ScanFinding]) -> str:
    packages = plural(result.scanned, "package")
    title = f"## ✅ No findings in {packages}"
    if result.unchecked:
        title = f"## ⚠️ Inconclusive: no findings in {packages}"
    if findings:
        title = f"## ❌ {plural(len(findings), 'finding')} in {packages}: {tally(findings)}"
    others = ((result.filtered, "left out by filters"), (len(result.unscanned), "not scanned"))
    return title + "".join(f"; {count} {what}" for count, what in others if count)


def _what_to_do(findings: list[ScanFinding]) -> str:
    if not findings:
        return ""
    fixable = sum(finding.fixed_version is not None for finding in findings)
    steps = [
        any(map(is_malware, findings))
        and "Remove the malware now: `codegenie fix` goes back to an earlier release if it must.",
        fixable and f"Run `codegenie fix` for the {plural(fixable, 'finding')} with a fix.",
        any(not (finding.fixed_version or is_malware(finding)) for finding in findings)
        and "Where none is named, replace the package, or ignore the advisory in `codegenie.toml`.",
    ]
    return f"**What to do:** {' '.join(step for step in steps if step)}"


def _release(finding: ScanFinding) -> str:
    return md.code(f"{finding.package}@{finding.version}")


def _row(finding: ScanFinding, name_the_lockfile: bool) -> list[str]:
    facts = [
        f"via {md.code(finding.via[0])}" if finding.via else "",
        f"in {md.code(finding.workspace)}" if finding.workspace else "",
        *use_labels(finding),
        md.code(finding.path) if name_the_lockfile else "",
    ]
    about = ", ".join(filter(None, facts))
    return [
        "<br>".join([finding.severity, *map(md.text, threat_labels(finding))]),
        _release(finding) + (f"<br>{about}" if about else ""),
        f"{advisory_link(finding.advisory)}<br>{md.prose(finding.summary, 160)}",
        md.code(finding.fixed_version or "") or "none named",
    ]
