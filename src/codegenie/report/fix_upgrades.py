"""One upgrade, or one release that stays, as Markdown in ever shorter forms."""

from collections.abc import Iterator, Sequence

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.priority import threat_labels, urgency, use_labels
from codegenie.fix.result import RemainingFinding
from codegenie.fix.risk import is_major, is_unproven, stands_alone
from codegenie.plugins.review import Changelog
from codegenie.report import markdown as md
from codegenie.report.fix_entries import Entry
from codegenie.report.scan_markdown import advisory_link
from codegenie.text import first_few, plural

OPEN_ADVISORIES = 3
_RECIPES = {
    "lockfile": "lockfile only",
    "direct": "new range",
    "parent": "upgrade of a parent",
    "major": "new major version",
}
_EVIDENCE = {
    "exercised": "✅ the tests ran it",
    "tooling": "only tools use it, and they ran",
    "partial": "the tests ran some of it",
    "unexercised": "no test was seen to run it",
}


def title(entry: Entry, most: int = 6) -> str:
    moves = [
        f"**{md.code(move.package, 100)} {md.text(move.old, 40)} → {md.text(move.new, 40)}**"
        for move in entry.moves
    ]
    return first_few(moves, most)


def upgrade_piece(entry: Entry) -> md.Piece:
    """Whole; without the changelog's text and the lesser advisories; one line; nothing."""
    facts = " · ".join(_facts(entry))
    head = f"{title(entry)}<br>{facts}"
    logs = list(_changelog_lines(entry))
    if len(entry.moves) == 1 and not entry.breaking:
        head, logs = " · ".join([head, *logs]), []
    notes = [md.prose(note) for note in entry.notes[:6]]
    moved = {(move.package, move.old) for move in entry.moves[:1]}
    advisories = _advisories(entry.findings, moved)
    quoted = [_quoted(log) for log in entry.changelogs if log.breaking]
    counted = [
        f"Changelog: {plural(len(log.breaking), 'entry', 'entries')} to check in "
        f"{md.code(f'{log.move.package}/{log.file}')}."
        for log in entry.changelogs
        if log.breaking
    ]
    shown, rest = _split(advisories)
    whole = [
        head,
        md.bullets([*shown, *notes, *logs], 5000),
        md.folded(plural(len(rest), "more advisory", "more advisories"), md.bullets(rest, 8000)),
        md.within(quoted, 10_000),
    ]
    more = [f"and {plural(len(advisories) - 1, 'more advisory', 'more advisories')}"]
    brief = [*advisories[:1], *more[: len(advisories) > 1], *notes, *counted, *logs]
    worst = "".join(f" · {_rating(f)} {advisory_link(f.advisory)}" for f in entry.findings[:1])
    return md.Piece(
        "\n\n".join(filter(None, whole)),
        f"{head}\n\n{md.bullets(brief, 2000)}".rstrip(),
        f"{title(entry, 1)}{worst} · {facts}",
        "",
    )


def others_piece(findings: Sequence[ScanFinding]) -> md.Piece:
    if not findings:
        return md.Piece("")
    head = "**Gone along with these upgrades**"
    lines = _advisories(findings, set())
    return md.Piece(*(f"{head}\n\n{md.bullets(lines, budget)}" for budget in (8000, 800)), "")


def left_piece(group: Sequence[RemainingFinding]) -> md.Piece:
    """For findings that share a release and a cause. Whole; brief; nothing."""
    left = min(group, key=lambda left: urgency(left.finding))
    finding = left.finding
    release = f"{finding.package}@{finding.version}"
    chain = [md.code(link, 100) for link in left.chain or (*finding.via, release)]
    chain = chain if len(chain) <= 6 else [*chain[:3], "…", *chain[-2:]]
    head = " · ".join(
        [
            f"**{md.code(finding.package, 100)} {md.text(finding.version, 40)}**",
            *use_labels(finding),
        ]
    )
    step = left.step if left.step and left.step.rstrip(".") not in left.message else ""
    why = [
        f"**Chain:** {' → '.join(chain)}" if len(chain) > 1 else "",
        f"**Why:** {md.prose(left.message, 700)}",
        f"**To free it:** {md.prose(step, 400)}" if step else "",
    ]
    findings = sorted((left.finding for left in group), key=urgency)
    shown, rest = _split(_advisories(findings, {(finding.package, finding.version)}))
    whole = [
        head,
        md.bullets([*shown, *filter(None, why)]),
        md.folded(plural(len(rest), "more advisory", "more advisories"), md.bullets(rest, 5000)),
    ]
    more = f" and {len(group) - 1} more" if len(group) > 1 else ""
    worst = f"{_rating(finding)} {advisory_link(finding.advisory)}{more}"
    brief = f"{head} · {worst}<br>{md.prose(left.step or left.message, 200)}"
    return md.Piece("\n\n".join(filter(None, whole)), brief, "")


def _split(lines: list[str]) -> tuple[list[str], list[str]]:
    """A fold takes a line itself."""
    count = OPEN_ADVISORIES + (len(lines) == OPEN_ADVISORIES + 1)
    return lines[:count], lines[count:]


def _facts(entry: Entry) -> Iterator[str]:
    upgrade = entry.weakest
    if is_unproven(upgrade) and entry.commit:
        yield "**unproven**"
    yield _RECIPES.get(upgrade.recipe) or md.text(upgrade.recipe, 40)
    if is_major(upgrade) and upgrade.recipe != "major":
        yield _RECIPES["major"]
    if upgrade.evidence:
        sites, ran = sum(p.sites for p in entry.packages), sum(p.sites_run for p in entry.packages)
        count = f" ({ran} of {plural(sites, 'use')})" if sites else ""
        mark = "⚠️ " if not entry.was_run and (entry.is_risky or stands_alone(upgrade)) else ""
        yield mark + (_EVIDENCE.get(upgrade.evidence) or md.text(upgrade.evidence, 40)) + count
    if entry.findings:
        yield from use_labels(min(entry.findings, key=lambda f: (not f.production, not f.imported)))
    if entry.commit:
        yield f"commit {entry.commit}"


def _advisories(findings: Sequence[ScanFinding], evident: set[tuple[str, str]]) -> list[str]:
    """A finding's package is named unless it is `evident`."""
    lines = []
    for finding in findings:
        named = (finding.package, finding.version) not in evident
        where = f" in {md.code(finding.package, 100)}" if named else ""
        link = advisory_link(finding.advisory)
        lines.append(f"{_rating(finding)}{where}: {md.prose(finding.summary, 160)} ({link})")
    return list(dict.fromkeys(lines))


def _rating(finding: ScanFinding) -> str:
    severity = "Unrated" if finding.severity == "unknown" else finding.severity.capitalize()
    rating = ", ".join([severity, *map(md.text, threat_labels(finding))])
    return f"**{rating}**" if finding.known_exploited or finding.severity == "critical" else rating


def _changelog_lines(entry: Entry) -> Iterator[str]:
    said: dict[str, list[str]] = {}
    for log in entry.changelogs:
        if log.gap or not log.breaking:
            what = log.gap or f"its {log.file} marks nothing as breaking"
            said.setdefault(what, []).append(md.code(log.move.package, 100))
    for what, names in list(said.items())[:4]:
        named = len(entry.moves) > 1 or entry.breaking
        yield f"{first_few(names, 3)}: {md.text(what)}." if named else md.text(what)


def _quoted(log: Changelog) -> str:
    lines = [
        f"{md.text(change.version, 40)}: {md.prose(change.text, 400)}" for change in log.breaking
    ]
    source = (
        f"From {md.code(log.file, 60)} in {md.code(f'{log.move.package}@{log.move.new}', 140)}:"
    )
    quote = "\n".join(f"> {line}" for line in md.bullets(lines, 6000).split("\n"))
    count = plural(len(lines), "entry", "entries")
    return md.folded(f"Changelog: {count} on what may break", f"{source}\n\n{quote}")
