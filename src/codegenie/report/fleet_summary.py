"""Which repositories have each advisory, gathered from a fleet's documents in one pass."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from codegenie.report.documents import document_from
from codegenie.report.documents.fix import FixDocument
from codegenie.report.documents.fleet import BranchPlace, ScanOrFix, Spread
from codegenie.report.documents.scan import FindingDocument
from codegenie.report.fix_wording import unproven_line
from codegenie.report.standing import Reported as Reported
from codegenie.report.standing import Standing, findings_of, is_declined, standing
from codegenie.report.wording import WORST_FIRST, unchecked_lines
from codegenie.text import one_line, plural

_STATES = (
    "with findings",
    "with findings left",
    "with a plan",
    "with a declined fix",
    "fixed on a branch",
    "with only ignored findings",
    "without findings",
    "with an unproven branch",
    "inconclusive",
    "with a branch that could not be published",
    "could not run",
)
_NAMED = 3
_LEFT_OUT = {"fork": "forked", "topic": "without the topic", "no_project": "without a project"}


class RepositoryLine(NamedTuple):
    name: str
    standing: Standing
    severities: Counter[str]
    """Of its findings that are not ignored."""
    exploited: int
    fixed: int


class FixedBranch(NamedTuple):
    repository: str
    name: str
    fixed: int
    remaining: int
    place: str
    built_on: str


@dataclass
class FleetSummary:
    action: str
    exit_codes: Counter[int] = field(default_factory=Counter)
    states: Counter[str] = field(default_factory=Counter)
    resumed: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    """How many repositories discovery passed over, by reason."""
    list_notes: Sequence[str] = ()
    """What a reader must know of the run as a whole."""
    repositories: list[RepositoryLine] = field(default_factory=list)
    spreads: list[Spread] = field(default_factory=list)
    branches: list[FixedBranch] = field(default_factory=list)
    plans: list[tuple[str, str]] = field(default_factory=list)
    """Of a dry run: each a repository, and the moves that `fix` would try."""
    problems: list[tuple[str, str]] = field(default_factory=list)
    """Each a repository, and why its work could not be done, judged or passed."""
    held_back: dict[str, list[str]] = field(default_factory=dict)
    """The repositories in which `fix` left findings, by reason."""
    notes: dict[str, list[str]] = field(default_factory=dict)
    """The repositories that each is about."""
    sources: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        """What was not checked comes first, so that tolerating findings can't hide it."""
        return next((code for code in (2, 3, 1) if self.exit_codes[code]), 0)

    @property
    def is_all_clear(self) -> bool:
        return not self.exit_code and not self.notes and not self.list_notes

    @property
    def headline(self) -> str:
        parts = [f"{n:,} {state}" for state in _STATES if (n := self.states[state])]
        line = f"{_repositories(self.states.total())}: {', '.join(parts)}"
        if self.branches:
            fixed = plural(sum(branch.fixed for branch in self.branches), "finding")
            line += f". Fixed {fixed} on {plural(len(self.branches), 'branch', 'branches')}"
        return f"{line}. See the notes" if not self.exit_code and not self.is_all_clear else line

    @property
    def asides(self) -> list[str]:
        widest_first = sorted(self.notes.items(), key=lambda note: -len(note[1]))
        earlier = f"{_repositories(self.resumed)} had been done before an interruption."
        return [
            *map(one_line, self.list_notes),
            *(f"In {self._where(names)}: {note}" for note, names in widest_first),
            *([earlier] if self.resumed else []),
            *([f"Left out of the list: {passed_over(self.left_out)}."] if self.left_out else []),
        ]

    def _where(self, names: list[str]) -> str:
        if len(names) == self.states.total() > 1:
            return f"all {_repositories(len(names))}"
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        return ", ".join(one_line(name, 100) for name in names[:_NAMED]) + more


def summarise(action: str, repositories: Iterable[Reported], **about: Any) -> FleetSummary:
    """`about` holds the fields that the repositories don't tell, such as `resumed`."""
    summary = FleetSummary(action, **about)
    spreads: dict[tuple[str, str], Spread] = {}
    for reported in repositories:
        name, result = reported.repository, reported.result
        summary.exit_codes[reported.exit_code] += 1
        summary.states[_state(reported.exit_code, result)] += 1
        summary.repositories.append(_line(reported))
        if error := reported.error:
            summary.problems.append((name, one_line(f"{error.problem} {error.remedy}", 600)))
        if result:
            _add_findings(spreads, name, result)
            _add_notes(summary, reported, result)
            summary.problems += [(name, gap) for gap in unchecked_lines(result.unchecked)[:_NAMED]]
        if isinstance(result, FixDocument):
            _add_fix(summary, name, result, reported.branch_at)
    summary.spreads = sorted(spreads.values(), key=_worst_and_widest)
    return summary


def passed_over(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {_LEFT_OUT.get(why, why)}" for why, count in left_out.items())


def _line(reported: Reported) -> RepositoryLine:
    found = [(status, f) for status, f in findings_of(reported.result) if status != "ignored"]
    return RepositoryLine(
        reported.repository,
        standing(reported),
        Counter(finding.severity for _, finding in found),
        sum(bool(finding.known_exploited) for _, finding in found),
        sum(status == "fixed" for status, _ in found),
    )


def _worst_and_widest(spread: Spread) -> tuple[int, int, str]:
    return WORST_FIRST.index(spread.severity), -len(spread.affected), spread.advisory


def _repositories(count: int) -> str:
    return f"{count:,} {'repository' if count == 1 else 'repositories'}"


def _state(code: int, result: ScanOrFix | None) -> str:
    if code == 2 or result is None:
        return "with a branch that could not be published" if result else "could not run"
    if code == 3:
        unproven = isinstance(result, FixDocument) and result.unproven
        return "with an unproven branch" if unproven else "inconclusive"
    if code == 1 and isinstance(result, FixDocument):
        return "with a plan" if result.dry_run and result.upgrades else "with findings left"
    if code == 1:
        return "with findings"
    if isinstance(result, FixDocument) and result.fixed:
        return "with a declined fix" if is_declined(result) else "fixed on a branch"
    return "with only ignored findings" if result.ignored else "without findings"


def _add_findings(spreads: dict[tuple[str, str], Spread], name: str, result: ScanOrFix) -> None:
    groups: dict[str, Sequence[FindingDocument]] = {
        "affected": result.remaining if isinstance(result, FixDocument) else result.findings,
        "ignored": result.ignored,
        "fixed": result.fixed if isinstance(result, FixDocument) else (),
    }
    seen = set()
    for group, findings in groups.items():
        for finding in findings:
            if (key := (finding.advisory, finding.package)) in seen:
                continue
            seen.add(key)
            if key not in spreads:
                spreads[key] = document_from(Spread, finding, affected=[], fixed=[], ignored=[])
            getattr(spreads[key], group).append(name)


def notes_of(result: ScanOrFix) -> list[str]:
    notes = list(result.notes)
    if isinstance(result, FixDocument):
        stale = (bundle for bundle in result.bundles if not bundle.rebuilt)
        notes += [f"{one.path} may still hold the vulnerable code. {one.message}" for one in stale]
    if isinstance(result, FixDocument) and (gate := result.gate):
        notes += [*gate.notes, *(f"The rule {rule} was waived." for rule in gate.waived)]
        if gate.verdict == "pass" and gate.confidence != "high" and gate.confidence_reason:
            notes.append(
                f"It passed with {gate.confidence} confidence, as {gate.confidence_reason}."
            )
    notes += [f"A dependency was not scanned: {gap.reason}." for gap in result.unscanned]
    notes += ["codegenie.toml ignores some findings."] if result.ignored else []
    if isinstance(result, FixDocument) and (closed := result.closed_pull_request):
        declined = "A person closed the pull request, so the branch was not proposed again."
        notes.append(declined if is_declined(result) else f"Closed {closed.url}: {closed.reason}")
    return list(dict.fromkeys(map(one_line, notes)))


def _add_notes(summary: FleetSummary, reported: Reported, result: ScanOrFix) -> None:
    name, held = reported.repository, "The branch has no pull request yet: --max-prs was reached."
    for note in [*notes_of(result), *[held] * reported.pull_request_held]:
        summary.notes.setdefault(note, []).append(name)
    data = result.advisories
    newest = f", the newest from {data.newest[:10]}" if data.newest else ""
    feeds = (("CISA KEV", data.kev), ("EPSS", data.epss))
    editions = (f"; {title} of {f.published or 'an unknown date'}" for title, f in feeds if f)
    source = one_line(f"{data.records:,} in {data.source}{newest}{''.join(editions)}")
    if source not in summary.sources:
        summary.sources.append(source)


def _add_fix(summary: FleetSummary, name: str, result: FixDocument, at: BranchPlace | None) -> None:
    if result.stopped:
        summary.problems.append((name, one_line(result.stopped.message, 1000)))
    if result.unproven:
        summary.problems.append((name, one_line(unproven_line(result), 1000)))
    if result.dry_run and result.upgrades:
        moves = (move for upgrade in result.upgrades for move in upgrade.moves)
        plan = ", ".join(f"{move.package} {move.old} → {move.new}" for move in moves)
        summary.plans.append((name, one_line(plan, 600)))
    held = [left for left in result.remaining if left.reason != "planned"]
    refusals = dict.fromkeys(left.message for left in held if left.reason == "gate_failed")
    summary.problems += [(name, one_line(message, 600)) for message in list(refusals)[:_NAMED]]
    for reason in dict.fromkeys(left.reason for left in held):
        summary.held_back.setdefault(reason, []).append(name)
    if at and result.branch:
        place = "origin" if at.pushed else f"{at.machine}:{at.folder}"
        place = result.pull_request.url if result.pull_request else place
        counts = len(result.fixed), len(result.remaining)
        built_on = at.built_on or result.base[:10]
        summary.branches.append(FixedBranch(name, result.branch, *counts, place, built_on))
