"""A scan for a terminal."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from click import style

from codegenie.advisories.advisory import ScanFinding
from codegenie.report.wording import WORST_FIRST, asides, sources_of, unchecked_lines
from codegenie.scan.result import ScanResult
from codegenie.text import first_few, one_line, plural

_COLOURS = {"critical": "magenta", "high": "red", "moderate": "yellow"}


def scan_text(result: ScanResult) -> str:
    by_release = groupby(result.findings, lambda f: (f.path, f.package, f.version))
    groups = [sorted(group, key=_rank) for _, group in by_release]
    groups.sort(key=lambda group: _rank(group[0]))
    placed = result.spans_files
    lines = [line for group in groups for line in _release(group, placed)]
    gaps = [style(line, fg="yellow") for line in unchecked_lines(result.unchecked)]
    if more := [*(one_line(aside, 1000) for aside in asides(result)), *gaps]:
        lines += [*more, ""]
    sources = sources_of(result)
    return "\n".join([*lines, _headline(result), *(style(line, dim=True) for line in sources)])


def _rank(finding: ScanFinding) -> int:
    return WORST_FIRST.index(finding.severity)


def _release(findings: list[ScanFinding], name_the_lockfile: bool) -> Iterator[str]:
    first = findings[0]
    facts = [
        f"via {' > '.join(first.via)}" if first.via else "",
        f"in {first.workspace}" if first.workspace else "",
        "" if first.production else "development only",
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
        yield "  {}  {}  {:17}  {}".format(severity, *columns).rstrip()
    yield ""


def _headline(result: ScanResult) -> str:
    counts = Counter(finding.severity for finding in sorted(result.findings, key=_rank))
    packages = plural(result.scanned, "package")
    if counts:
        total = style(plural(len(result.findings), "finding"), fg="red", bold=True)
        text = f"{total} in {packages}: {', '.join(f'{n} {name}' for name, n in counts.items())}"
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
