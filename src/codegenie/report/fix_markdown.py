"""A fix for a pull request: the decision, each upgrade, what is left, then the gate's details."""

from collections.abc import Sequence

from codegenie.fix.result import FixResult, RemainingFinding
from codegenie.report import markdown as md
from codegenie.report.fix_decision import decision
from codegenie.report.fix_entries import entries_of
from codegenie.report.fix_upgrades import left_piece, others_piece, upgrade_piece
from codegenie.report.fix_wording import failed_gate, held_back
from codegenie.report.repair import repairs_markdown
from codegenie.report.verify_markdown import gate_evidence
from codegenie.report.wording import all_findings, asides, data_age, place, unchecked_lines
from codegenie.text import plural

OPEN_ENTRIES = 8
_SHOWN = 10
_FRAME_BYTES = 1500
"""For the headings, the folds and the notes on what was left out."""
_SHORTENED = "*Shortened to fit, the least urgent first. `codegenie fix --format json` has more.*"


def fix_markdown(result: FixResult, files: str = "") -> str:
    """`files` is the web address of the branch's files, for links to their lines."""
    entries, others = entries_of(result)
    groups = held_back(result)
    first = md.Piece("\n\n".join(filter(None, decision(result, entries, files))))
    upgrades, carried = list(map(upgrade_piece, entries)), others_piece(others)
    left = list(map(left_piece, groups))
    failures = md.Piece(_failures(result, groups), "")
    repairs = md.Piece(repairs_markdown(result.repairs), "")
    commits = md.Piece(_commits(result), "")
    gate = md.Piece(_gate(result), "")
    last = md.Piece(_notes(result))

    by_risk = sorted(zip(entries, upgrades, strict=True), key=lambda pair: not pair[0].is_risky)
    lesser = [piece for _, piece in reversed(by_risk)]
    calm = sum(not entry.is_risky for entry in entries)
    order = [
        *(failures, carried, *lesser[:calm], *lesser[:calm], gate, *reversed(left)),
        *(*lesser[calm:], commits, carried, *lesser[calm:], repairs),
        *_in_step(lesser, left[::-1]),
    ]
    pieces = [first, *upgrades, carried, *left, failures, repairs, commits, gate, last]
    shortened = md.fit(pieces, order, md.MAX_BYTES - _FRAME_BYTES)
    return md.document(
        str(first),
        *_section("Upgrades, worst first", upgrades, "more upgrade"),
        str(carried),
        *_section("What is left", left, "more package"),
        *map(str, (failures, repairs)),
        "### Details" if str(commits) or str(gate) else "",
        *map(str, (commits, gate)),
        _SHORTENED if shortened else "",
        str(last),
    )


def _in_step(*lists: Sequence[md.Piece]) -> list[md.Piece]:
    """Merged so that each list loses the same share."""
    shares = [(n / len(own), piece) for own in lists for n, piece in enumerate(own)]
    return [piece for _, piece in sorted(shares, key=lambda pair: pair[0])]


def _section(heading: str, pieces: Sequence[md.Piece], noun: str) -> list[str]:
    kept = [str(piece) for piece in pieces if str(piece)]
    shown, rest = kept[:OPEN_ENTRIES], kept[OPEN_ENTRIES:]
    dropped = len(pieces) - len(kept)
    return [
        f"### {heading}" if pieces else "",
        *shown,
        md.folded(f"<b>{plural(len(rest), noun)}</b>", "\n\n".join(rest)),
        f"… and {plural(dropped, noun)}, for which there is no room." if dropped else "",
    ]


def _commits(result: FixResult) -> str:
    lines = [
        "\n    - ".join([f"{number}. {md.text(commit.title)}", *map(md.prose, commit.notes[:10])])
        for number, commit in enumerate(result.commits, 1)
    ]
    rebuilt = [md.prose(str(bundle)) for bundle in result.bundles if bundle.rebuilt]
    hint = "The gate judged them together. After dropping one, run `codegenie verify` again."
    blocks = [md.within(lines, 5000, "\n"), hint * (len(lines) > 1), md.within(rebuilt, 1500)]
    return md.folded("The commits", "\n\n".join(filter(None, blocks)))


def _gate(result: FixResult) -> str:
    blocks = gate_evidence(result.gate) if result.gate else []
    return md.folded("The gate's checks", "\n\n".join(filter(None, blocks)))


def _notes(result: FixResult) -> str:
    lines = [*unchecked_lines(result.unchecked)[2:], *asides(result)]
    age = f"<sub>{md.text(data_age(result.advisories))}</sub>"
    return f"{md.bullets(map(md.prose, lines), 3000)}\n\n{age}".lstrip()


def _failures(result: FixResult, groups: Sequence[Sequence[RemainingFinding]]) -> str:
    found = dict.fromkeys(_failure(result, group[0]) for group in groups)
    return md.folded("What the gate found", md.within(list(filter(None, found)), 10_000))


def _failure(result: FixResult, remaining: RemainingFinding) -> str:
    gate = failed_gate(result, remaining)
    findings = all_findings(gate) if gate else []
    lines = [f"{place(f)} {f.rule} {f.message}".strip() for f in findings[:_SHOWN]]
    name = md.code(f"{remaining.finding.package}@{remaining.finding.version}")
    return f"**{name}**\n\n" + md.code_block("\n".join(lines), limit=2500) if lines else ""
