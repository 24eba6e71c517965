"""A scan for a terminal."""

from collections.abc import Iterator
from itertools import groupby

from click import style

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.priority import threat_labels, urgency, use_labels
from codegenie.report.scan_wording import exploit_sources, tally
from codegenie.report.wording import asides, sources_of, unchecked_lines
from codegenie.scan.result import ScanResult
from codegenie.text import first_few, one_line, plural

_COLOURS = {"critical": "magenta", "high": "red", "moderate": "yellow"}


def scan_text(result: ScanResult) -> str:
    by_release = groupby(result.findings, lambda f: (f.path, f.package, f.version))
    groups = [sorted(group, key=urgency) for _, group in by_release]
    groups.sort(key=lambda group: urgency(group[0]))
    placed = result.spans_files
    lines = [line for group in groups for line in _release(group, placed)]
    gaps = [style(line, fg="yellow") for line in unchecked_lines(result.unchecked)]
    if more := [*(one_line(aside, 1000) for aside in asides(result)), *gaps]:
        lines += [*more, ""]
    sources = [*sources_of(result), *exploit_sources(result)]
    return "\n".join([*lines, _headline(result), *(style(line, dim=True) for line in sources)])


def _release(findings: list[ScanFinding], name_the_lockfile: bool) -> Iterator[str]:
    first = findings[0]
    facts = [
        f"via {' > '.join(first.via)}" if first.via else "",
        f"in {first.workspace}" if first.workspace else "",
        *use_labels(first),
        "bundled" if first.bundled else "",
        first.path if name_the_lockfile else "",
    ]
    name = style(one_line(f"{first.package}@{first.version}"), bold=True)
    about = one_line(", ".join(filter(None, facts)), 1000)
    yield f"{name}  {style(about, dim=True)}" if about else name
    for finding in findings:
        severity = style(f"{finding.severity:8}", fg=_COLOURS.get(finding.severity))
        fix = f"fixed in {finding.fixed_version}" if finding.fixed_version else "no fix named"
        columns = one_line(finding.advisory), one_line(fix), one_line(finding.summary, 100)
        line = "  {}  {}  {:17}  {}".format(severity, *columns).rstrip()
        if threat := ", ".join(threat_labels(finding)):
            alarm = bool(finding.known_exploited)
            line += "  " + style(f"[{threat}]", fg="red" if alarm else None, bold=alarm)
        yield line
    yield ""


def _headline(result: ScanResult) -> str:
    packages = plural(result.scanned, "package")
    if result.findings:
        total = style(plural(len(result.findings), "finding"), fg="red", bold=True)
        text = f"{total} in {packages}: {tally(result.findings)}"
    elif result.unchecked:
        text = f"{style('Inconclusive', fg='yellow', bold=True)}: no findings in {packages}"
    else:
        text = f"{style('No findings', fg='green', bold=True)} in {packages}"
    unchecked = list(dict.fromkeys(gap.path for gap in result.unchecked))
    others = (
        (len(result.ignored), "ignored"),
        (result.filtered, "left out by filters"),
        (len(result.unscanned), "not scanned"),
        (one_line(first_few(unchecked, 3)), "could not be checked"),
    )
    return text + "".join(f"; {count} {what}" for count, what in others if count)
