"""Which repositories have each advisory, gathered from a fleet's JSON entries in one pass."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from codegenie.text import one_line, plural

Entry = Mapping[str, Any]
"""One of the JSON document's `repositories`."""

_WORST_FIRST = ("critical", "high", "unknown", "moderate", "low")
_STATES = (
    "with findings",
    "with findings left",
    "with a plan",
    "fixed on a branch",
    "with only ignored findings",
    "without findings",
    "inconclusive",
    "with a branch that could not be published",
    "could not run",
)
_NAMED = 3


@dataclass(slots=True)
class Spread:
    """One advisory on one package. A repository with any copy left is affected, not fixed."""

    advisory: str
    package: str
    aliases: list[str]
    severity: str
    summary: str
    affected: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """Those that have it, and whose settings ignore it."""


@dataclass(frozen=True, slots=True)
class Branch:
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
    spreads: list[Spread] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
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
        return not self.exit_code and not self.notes

    @property
    def headline(self) -> str:
        parts = [f"{n:,} {state}" for state in _STATES if (n := self.states[state])]
        line = f"{_repositories(self.states.total())}: {', '.join(parts)}"
        if self.branches:
            fixed = plural(sum(branch.fixed for branch in self.branches), "finding")
            line += f". Fixed {fixed} on {plural(len(self.branches), 'branch', 'branches')}"
        return f"{line}. See the notes" if self.notes and not self.exit_code else line

    @property
    def asides(self) -> list[str]:
        widest_first = sorted(self.notes.items(), key=lambda note: -len(note[1]))
        earlier = f"{_repositories(self.resumed)} had been done before an interruption."
        return [
            *(f"In {self._where(names)}: {note}" for note, names in widest_first),
            *([earlier] if self.resumed else []),
        ]

    def _where(self, names: list[str]) -> str:
        if len(names) == self.states.total() > 1:
            return f"all {_repositories(len(names))}"
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        return ", ".join(one_line(name, 100) for name in names[:_NAMED]) + more


def summarise(action: str, entries: Iterable[Entry], *, resumed: int = 0) -> FleetSummary:
    summary = FleetSummary(action, resumed=resumed)
    spreads: dict[tuple[str, str], Spread] = {}
    for entry in entries:
        name, result, error = entry["repository"], entry["result"], entry["error"]
        summary.exit_codes[entry["exit_code"]] += 1
        summary.states[_state(entry)] += 1
        if error:
            summary.problems.append((name, one_line(f"{error['problem']} {error['remedy']}", 600)))
        if result:
            _spread(spreads, name, result)
            _note(summary, name, result)
        if result and action == "fix":
            _add_fix(summary, entry)
    summary.spreads = sorted(
        spreads.values(),
        key=lambda one: (_WORST_FIRST.index(one.severity), -len(one.affected), one.advisory),
    )
    return summary


def _repositories(count: int) -> str:
    return f"{count:,} {'repository' if count == 1 else 'repositories'}"


def _state(entry: Entry) -> str:
    code, result = entry["exit_code"], entry["result"] or {}
    if code == 2:
        return "with a branch that could not be published" if result else "could not run"
    if code == 3:
        return "inconclusive"
    if code == 1 and "remaining" in result:
        return "with a plan" if result["dry_run"] and result["upgrades"] else "with findings left"
    if code == 1:
        return "with findings"
    if result.get("fixed"):
        return "fixed on a branch"
    return "with only ignored findings" if result["ignored"] else "without findings"


def _spread(spreads: dict[tuple[str, str], Spread], name: str, result: Entry) -> None:
    left = (*result.get("findings", ()), *result.get("remaining", ()))
    seen = set()
    groups = {"affected": left, "ignored": result["ignored"], "fixed": result.get("fixed", ())}
    for group, findings in groups.items():
        for one in findings:
            if (key := (one["advisory"], one["package"])) in seen:
                continue
            seen.add(key)
            if key not in spreads:
                spreads[key] = Spread(*key, one["aliases"], one["severity"], one["summary"])
            getattr(spreads[key], group).append(name)


def _note(summary: FleetSummary, name: str, result: Entry) -> None:
    gate = result.get("gate") or {}
    notes = [*result["notes"], *gate.get("notes", ())]
    notes += [f"The rule {rule} was waived." for rule in gate.get("waived", ())]
    notes += [f"A dependency was not scanned: {one['reason']}." for one in result["unscanned"]]
    notes += ["codegenie.toml ignores some findings."] if result["ignored"] else []
    for note in dict.fromkeys(map(one_line, notes)):
        summary.notes.setdefault(note, []).append(name)
    data = result["advisories"]
    newest = f", the newest from {data['newest'][:10]}" if data["newest"] else ""
    source = one_line(f"{data['records']:,} in {data['source']}{newest}")
    if source not in summary.sources:
        summary.sources.append(source)


def _add_fix(summary: FleetSummary, entry: Entry) -> None:
    name, result = entry["repository"], entry["result"]
    if result["stopped"]:
        summary.problems.append((name, one_line(result["stopped"]["message"], 600)))
    if result["dry_run"] and result["upgrades"]:
        moves = (move for upgrade in result["upgrades"] for move in upgrade["moves"])
        plan = ", ".join(f"{move['package']} {move['from']} → {move['to']}" for move in moves)
        summary.plans.append((name, one_line(plan, 600)))
    left = [one for one in result["remaining"] if one["reason"] != "planned"]
    refusals = dict.fromkeys(one["message"] for one in left if one["reason"] == "gate_failed")
    summary.problems += [(name, one_line(message, 600)) for message in list(refusals)[:_NAMED]]
    for reason in dict.fromkeys(one["reason"] for one in left):
        summary.held_back.setdefault(reason, []).append(name)
    if at := entry.get("branch_at"):
        place = "origin" if at["pushed"] else f"{at['machine']}:{at['folder']}"
        place = result["pull_request"]["url"] if result["pull_request"] else place
        counts = len(result["fixed"]), len(result["remaining"])
        built_on = at.get("built_on") or result["base"][:10]
        summary.branches.append(Branch(name, result["branch"], *counts, place, built_on))
