"""Putting a batch of upgrades together, with every check that is cheaper than the gate."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from codegenie.advisories.advisory import ScanFinding
from codegenie.fix.result import Rejection
from codegenie.git import Repository, Snapshot
from codegenie.plugins.hooks import Planner
from codegenie.plugins.upgrades import Plan, Refused, Subject, Upgrade
from codegenie.scan.findings import ScanFilter
from codegenie.scan.result import ScanResult
from codegenie.text import Progress, one_line, plural
from codegenie.trust import Finding

MAX_GATE_RUNS = 5
"""For one subject. Each costs an install, a build and the tests."""
_MAX_SUBJECT_LINE = 72


@dataclass(frozen=True)
class Draft:
    """One commit in the store that the gate has yet to see."""

    snapshot: Snapshot
    upgrades: tuple[Upgrade, ...]


@dataclass
class Drafter:
    """Drafts the upgrades of one project, and remembers those that were rejected."""

    ecosystem: str
    repository: Repository
    planner: Planner
    scan: Callable[[Snapshot], ScanResult]
    """Without the filters, since no filter excuses a new vulnerability."""
    only: ScanFilter
    progress: Progress
    rejections: dict[Upgrade, Rejection] = field(default_factory=dict)
    folder: str = ""
    """The project's, for the commits' titles, if it is not where `fix` runs."""

    def findings(self, snapshot: Snapshot) -> list[ScanFinding]:
        """The project's own, whatever the filters say."""
        everything = self.scan(snapshot).findings
        return [finding for finding in everything if finding.ecosystem == self.ecosystem]

    def tried(self, subject: Subject) -> list[Rejection]:
        return [tried for upgrade, tried in self.rejections.items() if upgrade.subject == subject]

    def plan(self, snapshot: Snapshot, subjects: Collection[Subject] | None = None) -> Plan:
        findings = [
            finding
            for finding in filter(self.only.keeps, self.findings(snapshot))
            if subjects is None or subject_of(finding) in subjects
            if sum(bool(tried.gate) for tried in self.tried(subject_of(finding))) < MAX_GATE_RUNS
        ]
        return self.planner.plan(snapshot, findings, self.rejections) if findings else Plan((), {})

    def draft(self, start: Snapshot, subjects: Collection[Subject] | None = None) -> Draft | None:
        """The next upgrade that applies cleanly for each subject. None if none has one."""
        snapshot = start
        files: dict[str, bytes | None] = {}
        applied: list[Upgrade] = []
        # One upgrade may overtake another, so the rest are planned again after each pass.
        while batch := self.plan(snapshot, subjects).upgrades:
            batch = [replace(upgrade, ecosystem=self.ecosystem) for upgrade in batch]
            if step := self._apply_some(snapshot, batch):
                snapshot, changed, done = step
                files |= changed
                applied += done
        return self._commit(start, files, applied) if applied else None

    def _apply_some(
        self, snapshot: Snapshot, batch: Sequence[Upgrade]
    ) -> tuple[Snapshot, Mapping[str, bytes | None], list[Upgrade]] | None:
        """Narrow the batch until it applies, or until one upgrade is left to reject."""
        while True:
            self.progress(f"Resolving {describe(batch)}")
            try:
                files = self.planner.apply(snapshot, batch)
                after = self.repository.edit(snapshot, files, "Draft")
                return after, files, self._effective(snapshot, after, batch)
            except Refused as refusal:
                if len(batch) == 1:
                    self.rejections[batch[0]] = Rejection(batch[0], refusal.obstacle)
                    return None
                clue = Finding(refusal.obstacle.reason, f"{refusal}\n{refusal.output}")
                named = self.planner.suspects(snapshot, batch, [clue])
                batch = named if 0 < len(named) < len(batch) else batch[: len(batch) // 2]

    def _effective(
        self, before: Snapshot, after: Snapshot, batch: Sequence[Upgrade]
    ) -> list[Upgrade]:
        earlier, left = self.findings(before), self.findings(after)
        known = {(finding.package, finding.advisory) for finding in earlier}
        for new in left:
            if (new.package, new.advisory) not in known:
                message = f"it brings in {new.package}@{new.version}, which has {new.advisory}"
                raise Refused("adds_vulnerability", message)
        old = set(map(subject_of, earlier))
        for new in (finding for finding in left if subject_of(finding) not in old):
            own = [upgrade for upgrade in batch if upgrade.package == new.package]
            if own and all(new.advisory in upgrade.advisories for upgrade in own):
                raise Refused("unresolvable", f"{new.package}@{new.version} has {new.advisory} too")
        stuck = set(map(subject_of, left))
        if done := [upgrade for upgrade in batch if upgrade.subject not in stuck]:
            return done
        raise Refused("unresolvable", f"a copy of {'@'.join(batch[0].subject)} stays in the tree")

    def _commit(
        self, start: Snapshot, files: Mapping[str, bytes | None], upgrades: list[Upgrade]
    ) -> Draft:
        place = f"in {self.folder.rstrip('/')}" if self.folder else ""
        title = one_line(f"Upgrade {upgrades[0]} {place}")
        if len(upgrades) > 1 or len(title) > _MAX_SUBJECT_LINE:
            title = one_line(f"Upgrade {plural(len(upgrades), 'vulnerable package')} {place}")
        lines = [title, ""]
        for done in upgrades:
            facts = (f"- {done} ({done.recipe})", *done.notes, ", ".join(done.advisories))
            lines.append("\n  ".join(one_line(fact, 2000) for fact in facts))
        return Draft(self.repository.edit(start, files, "\n".join(lines)), tuple(upgrades))


def subject_of(finding: ScanFinding) -> Subject:
    return finding.package, finding.version


def describe(upgrades: Sequence[Upgrade]) -> str:
    """The upgrade, or how many there are."""
    return str(upgrades[0]) if len(upgrades) == 1 else plural(len(upgrades), "upgrade")
