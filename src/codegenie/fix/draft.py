"""Putting a batch of upgrades together, with every check that is cheaper than the gate."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from codegenie.advisories.finding import ScanFinding
from codegenie.fix.result import Rejection
from codegenie.git import Repository, Snapshot
from codegenie.plugins.hooks import Planner
from codegenie.plugins.upgrades import Plan, Refused, Subject, Upgrade
from codegenie.progress import Progress
from codegenie.scan.findings import ScanFilter
from codegenie.scan.result import ScanResult
from codegenie.text import one_line, plural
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
    repository: Repository
    planner: Planner
    scan: Callable[[Snapshot], ScanResult]
    """Without the filters, since no filter excuses a new vulnerability."""
    only: ScanFilter
    progress: Progress
    rejections: dict[Upgrade, Rejection] = field(default_factory=dict)

    def findings(self, snapshot: Snapshot) -> list[ScanFinding]:
        return list(filter(self.only.keeps, self.scan(snapshot).findings))

    def tried(self, subject: Subject) -> list[Rejection]:
        return [one for one in self.rejections.values() if one.upgrade.subject == subject]

    def plan(self, snapshot: Snapshot, subjects: Collection[Subject] | None = None) -> Plan:
        findings = [
            finding
            for finding in self.findings(snapshot)
            if subjects is None or subject_of(finding) in subjects
            if sum(bool(one.gate) for one in self.tried(subject_of(finding))) < MAX_GATE_RUNS
        ]
        return self.planner.plan(snapshot, findings, self.rejections) if findings else Plan((), {})

    def draft(self, start: Snapshot, subjects: Collection[Subject] | None = None) -> Draft | None:
        """The next upgrade that applies cleanly for each subject. None if none has one."""
        snapshot = start
        files: dict[str, bytes] = {}
        applied: list[Upgrade] = []
        # One upgrade may overtake another, so the rest are planned again after each pass.
        while batch := self.plan(snapshot, subjects).upgrades:
            if step := self._apply_some(snapshot, batch):
                snapshot, changed, done = step
                files |= changed
                applied += done
        return self._commit(start, files, applied) if applied else None

    def _apply_some(
        self, snapshot: Snapshot, batch: Sequence[Upgrade]
    ) -> tuple[Snapshot, Mapping[str, bytes], list[Upgrade]] | None:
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
        known = {(one.package, one.advisory) for one in self.scan(before).findings}
        left = self.scan(after).findings
        if new := next((one for one in left if (one.package, one.advisory) not in known), None):
            message = f"it brings in {new.package}@{new.version}, which has {new.advisory}"
            raise Refused("adds_vulnerability", message)
        old = set(map(subject_of, self.scan(before).findings))
        for one in (finding for finding in left if subject_of(finding) not in old):
            own = [upgrade for upgrade in batch if upgrade.package == one.package]
            if own and all(one.advisory in upgrade.advisories for upgrade in own):
                raise Refused("unresolvable", f"{one.package}@{one.version} has {one.advisory} too")
        stuck = set(map(subject_of, left))
        if done := [upgrade for upgrade in batch if upgrade.subject not in stuck]:
            return done
        raise Refused("unresolvable", f"a copy of {'@'.join(batch[0].subject)} stays in the tree")

    def _commit(self, start: Snapshot, files: dict[str, bytes], upgrades: list[Upgrade]) -> Draft:
        title = one_line(f"Upgrade {upgrades[0]}")
        if len(upgrades) > 1 or len(title) > _MAX_SUBJECT_LINE:
            title = f"Upgrade {plural(len(upgrades), 'vulnerable package')}"
        body = (
            "\n  ".join(
                one_line(line, 2000)
                for line in (f"- {one} ({one.recipe})", *one.notes, ", ".join(one.advisories))
            )
            for one in upgrades
        )
        message = "\n".join([title, "", *body])
        return Draft(self.repository.edit(start, files, message), tuple(upgrades))


def subject_of(finding: ScanFinding) -> Subject:
    return finding.package, finding.version


def describe(upgrades: Sequence[Upgrade]) -> str:
    return str(upgrades[0]) if len(upgrades) == 1 else plural(len(upgrades), "upgrade")
