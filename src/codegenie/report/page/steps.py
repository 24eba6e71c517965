"""What to do next. Each finding belongs to one step, so the steps' counts add up."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from codegenie.advisories.advisory import names_malware
from codegenie.advisories.priority import is_exploited, urgency
from codegenie.report.documents.fix import FixDocument, RemainingDocument
from codegenie.report.page.rows import Repository, Row
from codegenie.text import one_line

_WEIGHTS = {"critical": 27, "high": 9, "unknown": 9, "moderate": 3, "low": 1}
_KIND_OF_REASON = {
    "base_fails": "settings",
    "too_new": "wait",
    "other_lockfile": "exclude",
    "planned": "planned",
}
REASONS = {
    "no_fixed_version": "no release has a fix",
    "too_new": "the fix is too new to trust",
    "adds_vulnerability": "each fix brings another advisory",
    "supply_chain": "each fix shows a sign of a hijack",
    "engines": "the fix needs a newer Node",
    "peers": "the fix breaks a peer range",
    "bundled": "it comes inside another package",
    "patched": "the project patches this version",
    "other_lockfile": "it is in an example or a fixture",
    "out_of_range": "the fix is outside the allowed range",
    "no_lockfile": "there is no lockfile to change",
    "unused": "nothing depends on it",
    "unresolvable": "the package manager refused the change",
    "gate_failed": "the upgrade fails the project's checks",
    "base_fails": "the checks fail before any upgrade",
    "inconclusive": "the gate could not judge",
    "low_confidence": "too little speaks for the upgrade",
    "time_limit": "the time ran out",
    "declined": "its pull request was closed",
}


def in_words(reason: str) -> str:
    return REASONS.get(reason) or reason.replace("_", " ")


def count(number: int, noun: str, many: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else many or noun + 's'}"


def repositories_in_words(number: int) -> str:
    return count(number, "repository", "repositories")


@dataclass
class Step:
    kind: str
    package: str
    rows: list[Row]

    def __post_init__(self) -> None:
        self.repositories = [r for r, _ in Counter(r.repository for r in self.rows).most_common()]
        self.exploited = sum(bool(row.finding.known_exploited) for row in self.rows)
        self.critical = sum(row.finding.severity == "critical" for row in self.rows)
        self.high = sum(row.finding.severity == "high" for row in self.rows)
        title, detail = _WORDS[self.kind](self)
        self.title, self.detail = one_line(title, 160), one_line(detail, 400)

    @property
    def key(self) -> str:
        """Its name in the page's links."""
        return f"{self.kind}:{one_line(self.package)}".removesuffix(":")

    @property
    def branches(self) -> str:
        return count(len(self.repositories), "branch", "branches")

    @property
    def where(self) -> str:
        return repositories_in_words(len(self.repositories))


def next_steps(repositories: Sequence[Repository]) -> list[Step]:
    groups = defaultdict(list)
    for row in (row for repository in repositories for row in repository.rows):
        if row.counts and row.status != "unconfirmed":
            groups[_step_of(row)].append(row)
    steps = [Step(kind, package, rows) for (kind, package), rows in groups.items()]
    return sorted(steps, key=_rank)


def _rank(step: Step) -> tuple[int, int, str]:
    """By the findings that attackers use, then by all of them, weighed by severity."""
    in_use = sum(is_exploited(row.finding) for row in step.rows)
    return -in_use, -sum(_WEIGHTS[row.finding.severity] for row in step.rows), step.title


def _step_of(row: Row) -> tuple[str, str]:
    finding = row.finding
    if isinstance(finding, RemainingDocument):
        if kind := _KIND_OF_REASON.get(finding.reason):
            return kind, ""
        if row.status == "not_judged":
            return "again", ""
        return "unblock", finding.blocker or finding.package
    if row.status in ("open", "no_fix"):
        if names_malware((finding.advisory, *finding.aliases), finding.summary):
            return "malware", finding.package
        return "upgrade" if row.status == "open" else "replace", finding.package
    if row.status == "fixed":
        return "publish" if row.repository.reported.error else "merge", ""
    return "test" if row.status == "unproven" else "declined", ""


def _merge(step: Step) -> tuple[str, str]:
    where, confidence, unproven = Counter[str](), Counter[str](), 0
    for reported in (repository.reported for repository in step.repositories):
        result = reported.result
        assert isinstance(result, FixDocument)
        pushed = "pushed" if reported.branch_at and reported.branch_at.pushed else "not pushed yet"
        where["with a pull request" if result.pull_request else pushed] += 1
        confidence[result.gate.confidence if result.gate else "low"] += 1
        unproven += any(upgrade.unproven for upgrade in result.upgrades)
    detail = f"{_shares(where).capitalize()}. The gate's confidence: {_shares(confidence)}."
    doubt = f" Look closely at {unproven:,} with an untested major upgrade." if unproven else ""
    return f"Merge {step.branches}", detail + doubt


def _shares(counts: Counter[str]) -> str:
    """Such as "3 high, 1 low", or just "high" if all are alike."""
    return ", ".join(
        f"{n:,} {word}" if len(counts) > 1 else word for word, n in counts.most_common()
    )


def _unblock(step: Step) -> tuple[str, str]:
    left = [row.finding for row in step.rows if isinstance(row.finding, RemainingDocument)]
    reasons = [in_words(reason) for reason, _ in Counter(f.reason for f in left).most_common(2)]
    advice = [text for text, _ in Counter(f.step for f in left if f.step).most_common()]
    why = f"{step.package} blocks {step.where}: {', or '.join(reasons)}."
    if len(advice) == 1 and all(finding.step for finding in left):
        return advice[0].removesuffix("."), why
    return f"Unblock {step.package}", " ".join([why, *advice[:2]])


def _upgrade(step: Step) -> tuple[str, str]:
    worst = min((row.finding for row in step.rows), key=urgency)
    return f"Upgrade {step.package}", one_line(f"Worst: {worst.summary or worst.advisory}", 100)


_WORDS: dict[str, Callable[[Step], tuple[str, str]]] = {
    "merge": _merge,
    "unblock": _unblock,
    "upgrade": _upgrade,
    "replace": lambda step: (
        f"Replace {step.package}, or accept the risk",
        "These advisories name no fixed version.",
    ),
    "malware": lambda step: (
        f"Remove {step.package}: it is malware",
        "Change the secrets of every machine that installed it.",
    ),
    "publish": lambda step: (
        f"Publish {step.branches}",
        "The gate passed, but the push or the pull request failed.",
    ),
    "test": lambda step: (
        f"Test {step.branches} by hand, then merge",
        "Unproven, since some checks could not run.",
    ),
    "declined": lambda step: (
        f"Reconsider {count(len(step.repositories), 'closed pull request')}",
        "The branch passed the gate, but a person closed its pull request.",
    ),
    "settings": lambda step: (
        f"Set up the checks in {step.where}",
        "They fail or are missing before any upgrade. `codegenie init` finds the settings.",
    ),
    "again": lambda step: (
        f"Run the fix again in {step.where}",
        "These upgrades got no verdict. Each finding says why.",
    ),
    "wait": lambda step: (
        "Wait for new releases to age",
        "These fixes are too new to trust. A later run takes them.",
    ),
    "exclude": lambda step: (
        "Update or exclude examples and fixtures",
        "Their lockfiles are not upgraded. List those that never ship in `scan.exclude`.",
    ),
    "planned": lambda step: (
        f"Run the planned upgrades in {step.where}",
        "This was a dry run. Without `--dry-run`, each upgrade goes through the gate.",
    ),
}
