"""The first screen of a fix's pull request: what to do, and the facts that this rests on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.priority import is_exploited, urgency
from codegenie.fix.result import FixResult
from codegenie.fix.risk import doubt_about, is_major
from codegenie.fix.unproven import is_proof
from codegenie.gate.exercise import Site
from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.report import markdown as md
from codegenie.report.evidence import evidence_gaps
from codegenie.report.fix_entries import Entry
from codegenie.report.fix_upgrades import title
from codegenie.report.fix_wording import fix_headline, removed, unproven_line
from codegenie.report.wording import WORST_FIRST, filtered_lines, unchecked_lines
from codegenie.text import first_few, plural
from codegenie.trust import REGISTRY

OPEN_UPGRADES = 3
OPEN_LINES = 3
"""For each upgrade."""
_FOLDED_LINES = 10


def decision(result: FixResult, entries: Sequence[Entry], files: str) -> list[str]:
    risky = sorted((e for e in entries if e.is_risky and result.branch), key=_by_risk)
    advice = _advice(result, risky)
    mark = "⚠️" if result.exit_code or advice else "✅"
    facts = [
        *(f"**Stopped:** {md.prose(why.message)}" for why in filter(None, [result.stopped])),
        *_fixed(result, entries),
        *_left(result),
        *(
            f"**Not scanned:** {md.prose(line, 500)}"
            for line in unchecked_lines(result.unchecked)[:2]
        ),
        *(_proof(result, result.gate, entries) if result.branch and result.gate else ()),
        *_bundles(result),
    ]
    return [
        f"## {mark} {fix_headline(result)}",
        _verdict(result, advice),
        md.bullets(facts, 9000),
        *_to_read(result, risky, [e for e in entries if e.is_doubtful], files),
    ]


def _by_risk(entry: Entry) -> tuple[bool, bool]:
    return not entry.sites_not_run, not entry.breaking


def _advice(result: FixResult, risky: Sequence[Entry]) -> list[str]:
    if not (result.branch and result.gate):
        return []
    stale = [md.code(bundle.path, 80) for bundle in result.bundles if not bundle.rebuilt]
    kinds = {commit.kind for commit in result.commits}
    steps = [
        stale and f"rebuild {first_few(stale, 3)}",
        "earlier" in kinds and "read the commits of an earlier run, which are not described here",
        "repair" in kinds and "review the model's edits",
        risky and f"check the {plural(len(risky), 'risky upgrade').removeprefix('1 ')} below",
        (result.unproven or result.gate.confidence == "low") and "test it by hand",
    ]
    return [step for step in steps if step]


def _verdict(result: FixResult, advice: Sequence[str]) -> str:
    if not (result.branch and result.gate):
        return "Nothing was gated or written." if result.dry_run else "No branch was written."
    steps = " and ".join(filter(None, [", ".join(advice[:-1]), *advice[-1:]]))
    todo = f"**Before you merge, {steps}.**" if advice else "**Ready to merge.**"
    branch, gate = md.code(result.branch), result.gate
    if result.unproven:
        return f"{todo} {branch} has **not** passed the gate."
    why = "" if gate.confidence == "high" else f", as {md.prose(gate.confidence_reason, 300)}"
    return f"{todo} {branch} has passed the gate with {gate.confidence} confidence{why}."


def _fixed(result: FixResult, entries: Sequence[Entry]) -> Iterator[str]:
    if findings := removed(result):
        majors = sum(any(map(is_major, entry.upgrades)) for entry in entries)
        how = f", by {plural(len(entries), 'upgrade')}" if entries else ""
        how += f" ({majors} major)" if majors else ""
        how += f" in {plural(len(result.commits), 'commit')}" if result.commits else ""
        yield f"**{'Planned' if result.dry_run else 'Fixed'}:** {_tally(findings)}{how}."


def _left(result: FixResult) -> Iterator[str]:
    findings = sorted((r.finding for r in result.remaining if r.reason != "planned"), key=urgency)
    besides = filtered_lines(result)
    if result.ignored:
        besides.append(f"The settings ignore {plural(len(result.ignored), 'finding')}.")
    if findings:
        names = list(dict.fromkeys(md.code(finding.package, 60) for finding in findings))
        shipped = sum(finding.production for finding in findings)
        where = "all" if shipped == len(findings) else shipped or "none"
        tally = f"{_tally(findings)} ({where} in production)"
        yield " ".join([f"**Left:** {tally}, in {first_few(names, 4)}.", *besides])
    elif removed(result) or besides:
        scope = " in what was scanned" * bool(result.unchecked or result.unscanned)
        scope = " that was asked for" if result.filtered else scope
        yield " ".join([f"**Left:** nothing{scope}.", *besides])


def _tally(findings: Sequence[ScanFinding]) -> str:
    counts = Counter[str](finding.severity for finding in findings)
    names = {"unknown": "unrated"}
    tally = ", ".join(f"{counts[s]} {names.get(s, s)}" for s in WORST_FIRST if counts[s])
    exploited = sum(map(is_exploited, findings))
    return f"{tally}, **{exploited} of them known to be exploited**" if exploited else tally


def _proof(result: FixResult, gate: VerifyResult, entries: Sequence[Entry]) -> Iterator[str]:
    passed = [check for check in gate.signals if check.signal.status == "passed"]
    proofs = [check for check in reversed(passed) if is_proof(check.kind)]
    proven = [_said(check) for check in proofs]
    if others := len(passed) - len(proofs):
        proven.append(f"{plural(others, 'other check' if proofs else 'check')} passed.")
    if ran := sum(entry.was_run for entry in entries):
        proven.append(f"The tests or the tools ran {ran} of {plural(len(entries), 'upgrade')}.")
    yield f"**Proven:** {' '.join(proven) or 'nothing.'}"
    if gaps := list(_gaps(result, gate, entries)):
        yield f"**Not proven:** {' '.join(gaps)}"


def _gaps(result: FixResult, gate: VerifyResult, entries: Sequence[Entry]) -> Iterator[str]:
    if result.unproven:
        yield md.prose(unproven_line(result), 600)
    stale = (u for entry in entries for u in entry.upgrades if u.has_stale_types)
    if outdated := list(dict.fromkeys(md.code(upgrade.package, 60) for upgrade in stale)):
        yield f"The type check saw an older major's types in the upgrade for {first_few(outdated)}."
    for evidence, words in (
        (("unexercised", None), "No test was seen to run {}"),
        (("partial",), "The tests ran only some uses of {}"),
    ):
        if own := [entry for entry in entries if entry.weakest.evidence in evidence]:
            own.sort(key=lambda entry: not entry.is_risky)
            names = dict.fromkeys(md.code(m.package, 60) for e in own for m in e.moves[:1])
            yield f"{words.format(plural(len(own), 'upgrade'))}: {first_few(list(names), 4)}."
    named = {check.kind for check in result.not_run}
    for check in (check for check in gate.signals if check.kind not in named):
        signal = check.signal
        absent = signal.status == "not_applicable" and is_proof(check.kind)
        if absent or signal.status in ("skipped", "degraded"):
            yield _said(check)
    if count := len(evidence_gaps(gate)):
        yield f"The gate's checks, at the end, name {plural(count, 'more gap')}."
    if gate.waived:
        yield f"Waived: {first_few([md.code(rule, 60) for rule in gate.waived])}."
    yield from (md.prose(note, 200) for note in gate.notes[:2])


def _said(check: SignalResult) -> str:
    """Its summary as a sentence, after its name unless that is in it."""
    name = (REGISTRY[check.kind].title if check.kind in REGISTRY else "") or check.kind
    name, summary = name.removeprefix("the "), check.signal.summary or check.signal.status
    said = summary if name.split()[0].removesuffix("s") in summary else f"{name}: {summary}"
    return md.prose(f"{said[0].upper()}{said[1:].removesuffix('.')}.", 160)


def _bundles(result: FixResult) -> Iterator[str]:
    stale = [bundle for bundle in result.bundles if not bundle.rebuilt]
    for bundle in stale[:2]:
        yield f"⚠️ **Not rebuilt:** {md.prose(str(bundle), 600)}"
    if others := [md.code(bundle.path, 80) for bundle in stale[2:]]:
        yield f"⚠️ **Not rebuilt either:** {first_few(others)}."
    if rebuilt := [md.code(bundle.path, 80) for bundle in result.bundles if bundle.rebuilt]:
        commits = [f"commit {n}" for n, c in enumerate(result.commits, 1) if c.kind == "bundles"]
        where = f", in {first_few(commits, 3)}" if commits else ""
        yield (
            f"**Rebuilt:** {first_few(rebuilt)}{where}. Without the upgrades the same build "
            "gives what was committed, so only this branch makes the difference."
        )


def _to_read(
    result: FixResult, risky: Sequence[Entry], doubtful: Sequence[Entry], files: str
) -> list[str]:
    texts = {Site(line.path, line.line): line.text for line in result.review.lines}

    def line(site: Site) -> str:
        place = md.code(f"{site.path}:{site.line}", 120)
        if files:
            place = f"[{place}]({files}/{quote(site.path, errors='replace')}#L{site.line})"
        return f"{place} {md.code(texts.get(site, ''), 90)}".rstrip()

    def item(entry: Entry, most: int) -> str:
        sites = entry.sites_not_run
        lines = [line(site) for site in sites[:most]]
        if len(sites) > most:
            lines[-1] += f" and {plural(len(sites) - most, 'more line')}"
        return "\n  - ".join([f"{title(entry, 1)}: {_why(entry)}", *lines])

    rest = [*risky[OPEN_UPGRADES:], *doubtful]
    longer = [entry for entry in risky[:OPEN_UPGRADES] if len(entry.sites_not_run) > OPEN_LINES]
    more = len(risky[OPEN_UPGRADES:])
    label = (
        f"{plural(more, 'more risky upgrade')}, and other" if more else "More" if risky else "The"
    )
    return [
        "### Read these first" if risky else "",
        md.bullets((item(entry, OPEN_LINES) for entry in risky[:OPEN_UPGRADES]), 5000),
        md.folded(
            f"{label} lines that use an upgraded package and that no test ran",
            md.bullets((item(entry, _FOLDED_LINES) for entry in (*rest, *longer)), 7000),
        ),
    ]


def _why(entry: Entry) -> str:
    facts = [f"{doubt_about(entry.weakest)}."]
    if entry.breaking:
        facts.append(
            f"Its changelog has {plural(entry.breaking, 'entry', 'entries')} to check, below."
        )
    if not entry.sites_not_run and entry.packages and not any(p.sites for p in entry.packages):
        facts.append("The project's code does not call it.")
    if entry.commit:
        facts.append(f"It is in commit {entry.commit}.")
    return " ".join(facts)
