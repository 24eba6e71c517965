"""Which repositories have each advisory, gathered from a fleet's JSON entries in one pass."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from codegenie.text import one_line, plural

Entry = Mapping[str, Any]
"""One of the JSON document's `repositories`."""

_WORST_FIRST = ("critical", "high", "unknown", "moderate", "low")
_STATES = {1: "with findings", 0: "without findings", 3: "inconclusive", 2: "could not run"}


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


@dataclass(frozen=True, slots=True)
class Branch:
    repository: str
    name: str
    fixed: int
    remaining: int
    place: str


@dataclass
class FleetSummary:
    action: str
    exit_codes: Counter[int] = field(default_factory=Counter)
    spreads: list[Spread] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)
    """Each a repository, and why its work could not be done or judged."""
    held_back: dict[str, list[str]] = field(default_factory=dict)
    """The repositories in which `fix` left findings, by reason."""
    notes: Counter[str] = field(default_factory=Counter)
    sources: Counter[str] = field(default_factory=Counter)

    @property
    def exit_code(self) -> int:
        """What was not checked comes first, so that tolerating findings can't hide it."""
        return next((code for code in (2, 3, 1) if self.exit_codes[code]), 0)

    @property
    def headline(self) -> str:
        words = _STATES | ({1: "with findings left"} if self.action == "fix" else {})
        parts = [f"{n:,} {word}" for code, word in words.items() if (n := self.exit_codes[code])]
        total = self.exit_codes.total()
        line = f"{total:,} {'repository' if total == 1 else 'repositories'}: {', '.join(parts)}"
        if self.action == "scan":
            return line
        fixed = plural(sum(branch.fixed for branch in self.branches), "finding")
        return f"{line}. Fixed {fixed} on {plural(len(self.branches), 'branch', 'branches')}"

    @property
    def asides(self) -> list[str]:
        counted = self.notes.most_common()
        return [f"In {plural(n, 'repository', 'repositories')}: {note}" for note, n in counted]


def summarise(action: str, entries: Iterable[Entry]) -> FleetSummary:
    summary = FleetSummary(action)
    spreads: dict[tuple[str, str], Spread] = {}
    for entry in entries:
        name, result, error = entry["repository"], entry["result"], entry["error"]
        summary.exit_codes[entry["exit_code"]] += 1
        if error:
            summary.problems.append((name, one_line(f"{error['problem']} {error['remedy']}", 600)))
        if result:
            _spread(spreads, name, result)
            _note(summary, result)
        if result and action == "fix":
            _add_fix(summary, entry)
    summary.spreads = sorted(
        spreads.values(),
        key=lambda one: (_WORST_FIRST.index(one.severity), -len(one.affected), one.advisory),
    )
    return summary


def _spread(spreads: dict[tuple[str, str], Spread], name: str, result: Entry) -> None:
    left = (*result.get("findings", ()), *result.get("remaining", ()))
    seen = set()
    for findings, is_fixed in ((left, False), (result.get("fixed", ()), True)):
        for one in findings:
            if (key := (one["advisory"], one["package"])) in seen:
                continue
            seen.add(key)
            if key not in spreads:
                spreads[key] = Spread(*key, one["aliases"], one["severity"], one["summary"])
            (spreads[key].fixed if is_fixed else spreads[key].affected).append(name)


def _note(summary: FleetSummary, result: Entry) -> None:
    gate = result.get("gate") or {}
    notes = [*result["notes"], *gate.get("notes", ())]
    notes += [f"The rule {rule} was waived." for rule in gate.get("waived", ())]
    notes += ["Some dependencies were not scanned."] if result["unscanned"] else []
    notes += ["codegenie.toml ignores some findings."] if result["ignored"] else []
    summary.notes.update(list(dict.fromkeys(one_line(note) for note in notes)))
    data = result["advisories"]
    newest = f", the newest from {data['newest'][:10]}" if data["newest"] else ""
    summary.sources[one_line(f"{data['records']:,} in {data['source']}{newest}")] += 1


def _add_fix(summary: FleetSummary, entry: Entry) -> None:
    name, result = entry["repository"], entry["result"]
    if result["stopped"]:
        summary.problems.append((name, one_line(result["stopped"]["message"], 600)))
    for reason in dict.fromkeys(one["reason"] for one in result["remaining"]):
        summary.held_back.setdefault(reason, []).append(name)
    if at := entry.get("branch_at"):
        place = "origin" if at["pushed"] else f"{at['machine']}:{at['folder']}"
        place = result["pull_request"]["url"] if result["pull_request"] else place
        counts = len(result["fixed"]), len(result["remaining"])
        summary.branches.append(Branch(name, result["branch"], *counts, place))
