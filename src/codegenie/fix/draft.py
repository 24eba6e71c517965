"""Putting a batch of upgrades together, with every check that is cheaper than the gate."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.priority import urgency
from codegenie.fix.result import Rejection
from codegenie.gate.narrow import clues_in
from codegenie.git import Repository, Snapshot
from codegenie.plugins.hooks import Planner
from codegenie.plugins.upgrades import Plan, Refused, Subject, Upgrade
from codegenie.scan.findings import ScanFilter
from codegenie.scan.result import ScanResult
from codegenie.text import Progress, plural
from codegenie.trust import Finding

MAX_GATE_RUNS = 5
"""For one subject, whole or narrow. One that gave no verdict counts twice: it may have hung."""
LOW_CONFIDENCE = "low_confidence"
_FEW = 2


@dataclass(frozen=True)
class Draft:
    """Files in the store, and the upgrades that were made to get them."""

    snapshot: Snapshot
    upgrades: tuple[Upgrade, ...]

    @property
    def subjects(self) -> set[Subject]:
        return {upgrade.subject for upgrade in self.upgrades}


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
    traced_in: set[str] = field(default_factory=set)
    """The commits whose faults were traced. What was rejected for those may yet be taken back."""

    def findings(self, snapshot: Snapshot) -> list[ScanFinding]:
        """The project's own, whatever the filters say."""
        everything = self.scan(snapshot).findings
        return [finding for finding in everything if finding.ecosystem == self.ecosystem]

    def tried(self, subject: Subject) -> list[Rejection]:
        return [tried for upgrade, tried in self.rejections.items() if upgrade.subject == subject]

    @property
    def final_rejections(self) -> list[Rejection]:
        all_ = self.rejections.values()
        return [tried for tried in all_ if not (tried.gate and tried.gate.head in self.traced_in)]

    def take_back(self, upgrade: Upgrade) -> None:
        """Its rejection, and those that only repeat it."""
        if own := self.rejections.get(upgrade):
            rest = (t for t in self.rejections.values() if _origin(t) != _origin(own))
            self.rejections = {tried.upgrade: tried for tried in rest}

    def plan(
        self,
        snapshot: Snapshot,
        subjects: Collection[Subject] | None = None,
        passed_over: Collection[Upgrade] = (),
    ) -> Plan:
        """The worst findings first."""
        findings = [
            finding
            for finding in filter(self.only.keeps, self.findings(snapshot))
            if subjects is None or subject_of(finding) in subjects
            if not self._has_had_enough(subject_of(finding))
        ]
        if not findings:
            return Plan((), {})
        rejected = {
            replace(upgrade, faults=tuple(clues_in(tried.gate))) if tried.gate else upgrade
            for upgrade, tried in self.rejections.items()
        }
        return self.planner.plan(snapshot, worst_first(findings), rejected.union(passed_over))

    def has_upgrades(self, snapshot: Snapshot) -> bool:
        """The first few subjects mostly tell, with far fewer lookups than all would take."""
        fixable = (f for f in self.findings(snapshot) if f.fixed_version and self.only.keeps(f))
        few = list(dict.fromkeys(map(subject_of, fixable)))[:_FEW]
        return bool(self.plan(snapshot, few).upgrades or self.plan(snapshot).upgrades)

    def _gated(self) -> list[Rejection]:
        """Without those that only repeat another's rejection."""
        firsts: dict[object, Rejection] = {}
        for tried in self.rejections.values():
            if tried.gate:
                firsts.setdefault(_origin(tried), tried)
        return list(firsts.values())

    def _has_had_enough(self, subject: Subject) -> bool:
        reasons = [t.obstacle.reason for t in self._gated() if t.upgrade.subject == subject]
        # The next candidate is a larger change, which the same tests would say no more about.
        unproven = any(tried.obstacle.reason == LOW_CONFIDENCE for tried in self.tried(subject))
        return unproven or len(reasons) + reasons.count("inconclusive") >= MAX_GATE_RUNS

    def draft(
        self,
        start: Snapshot,
        subjects: Collection[Subject] | None = None,
        *,
        waits: Callable[[Upgrade], bool] = lambda _: False,
    ) -> Draft | None:
        """The next upgrade that applies cleanly for each subject, unless it `waits`."""
        waiting: set[Subject] = set()

        def next_batch(snapshot: Snapshot) -> Sequence[Upgrade]:
            while True:
                due = {*map(subject_of, self.findings(snapshot))} if subjects is None else subjects
                batch = self.plan(snapshot, set(due) - waiting).upgrades
                if repeats := self._repeats(start, batch):
                    self.rejections |= repeats
                    continue
                if not any(map(waits, batch)):
                    return batch
                waiting.update(upgrade.subject for upgrade in batch if waits(upgrade))

        return self._drafted(start, next_batch)

    def _repeats(self, start: Snapshot, batch: Sequence[Upgrade]) -> dict[Upgrade, Rejection]:
        """Those that are like one that the gate rejected, or lead on to it after a smaller step."""
        at_start = set(map(subject_of, self.findings(start)))
        failed = (t for t in reversed(self._gated()) if t.obstacle.reason == "gate_failed")
        earlier = {_gist(tried.upgrade): tried for tried in failed}
        return {
            upgrade: _repeated(tried, upgrade)
            for upgrade in (replace(upgrade, ecosystem=self.ecosystem) for upgrade in batch)
            if upgrade.likeness or upgrade.subject not in at_start
            if upgrade not in self.rejections and (tried := earlier.get(_gist(upgrade)))
        }

    def redraft(self, start: Snapshot, upgrades: Sequence[Upgrade]) -> Draft | None:
        """Those of `upgrades` that can be made on `start`. It leaves `rejections` as they are."""
        wanted = {(upgrade.subject, upgrade.moves) for upgrade in upgrades}
        own = replace(self, rejections=dict(self.rejections))
        others: set[Upgrade] = set()

        def next_batch(snapshot: Snapshot) -> Sequence[Upgrade]:
            while True:
                batch = own.plan(snapshot, {subject for subject, _ in wanted}, others).upgrades
                if not (unwanted := [u for u in batch if (u.subject, u.moves) not in wanted]):
                    return batch
                others.update(unwanted)

        return own._drafted(start, next_batch)

    def _drafted(
        self, snapshot: Snapshot, next_batch: Callable[[Snapshot], Sequence[Upgrade]]
    ) -> Draft | None:
        applied: list[Upgrade] = []
        # One upgrade may overtake another, so the rest are planned again after each pass.
        while batch := next_batch(snapshot):
            batch = [replace(upgrade, ecosystem=self.ecosystem) for upgrade in batch]
            if step := self._apply_some(snapshot, batch):
                snapshot = step.snapshot
                applied += step.upgrades
        return Draft(snapshot, tuple(applied)) if applied else None

    def _apply_some(self, snapshot: Snapshot, batch: Sequence[Upgrade]) -> Draft | None:
        """Narrow the batch until it applies, or until one upgrade is left to reject."""
        while True:
            self.progress(f"Resolving {describe(batch)}")
            try:
                files = self.planner.apply(snapshot, batch)
                after = self.repository.edit(snapshot, files, "Draft")
                return Draft(after, tuple(self._effective(snapshot, after, batch)))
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


def subject_of(finding: ScanFinding) -> Subject:
    return finding.package, finding.version


def _destination(upgrade: Upgrade) -> object:
    return frozenset((move.package, move.new) for move in upgrade.moves)


def _gist(upgrade: Upgrade) -> object:
    return upgrade.likeness or (upgrade.package, _destination(upgrade))


def _origin(tried: Rejection) -> object:
    """The same for a rejection and for those that repeat it."""
    return tried.gate and tried.gate.head, _gist(tried.upgrade)


def _repeated(tried: Rejection, upgrade: Upgrade) -> Rejection:
    obstacle = tried.obstacle
    if _destination(upgrade) != _destination(tried.upgrade):
        message = f"it is much like {tried.upgrade}, and {obstacle.message}"
        obstacle = replace(obstacle, message=message)
    return Rejection(upgrade, obstacle, tried.gate)


def worst_first(findings: Iterable[ScanFinding]) -> list[ScanFinding]:
    """Those of one release stay together, and in their order."""
    groups: dict[Subject, list[ScanFinding]] = {}
    for finding in findings:
        groups.setdefault(subject_of(finding), []).append(finding)
    ranked = sorted(groups.values(), key=lambda group: min(map(urgency, group)))
    return [finding for group in ranked for finding in group]


def describe(upgrades: Sequence[Upgrade]) -> str:
    """The upgrade, or how many there are."""
    return str(upgrades[0]) if len(upgrades) == 1 else plural(len(upgrades), "upgrade")
