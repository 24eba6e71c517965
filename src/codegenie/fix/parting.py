"""Parting proven upgrades into commits by risk. It takes the package manager, and no gate run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from codegenie.errors import CodegenieError
from codegenie.fix.draft import Draft, Drafter, subject_of
from codegenie.fix.risk import stands_alone
from codegenie.git import Snapshot
from codegenie.plugins.upgrades import Upgrade


@dataclass
class Parting:
    drafters: Mapping[str, Drafter]
    _made: dict[tuple[str, tuple[Upgrade, ...]], Draft | None] = field(default_factory=dict)
    """By the tree that each step starts from, and its upgrades. So it can be begun on a guess."""

    def steps(self, start: Snapshot, proven: Draft) -> list[Draft]:
        """From `start`. The last one has the files of `proven`, however the others came out.

        An upgrade that can't be made without a later one goes into that one's step.
        """
        steps: list[Draft] = []
        left = list(proven.upgrades)
        due: list[Upgrade] = []
        for group in self._groups(proven.upgrades):
            due = [upgrade for upgrade in (*due, *group) if upgrade in left]
            if len(due) == len(left):
                break
            drafter = self.drafters[group[0].ecosystem]
            try:
                step = self._step(drafter, start, due)
            except CodegenieError:  # the registry has gone: no reason to lose what is proven
                break
            if step is None:
                continue
            gone = {*map(subject_of, drafter.findings(start))}
            gone -= {*map(subject_of, drafter.findings(step.snapshot))}
            held = [u for u in left if u.subject in gone or u.subject in step.subjects]
            if len(held) == len(left) or step.snapshot.tree_id == proven.snapshot.tree_id:
                break
            steps.append(Draft(step.snapshot, tuple(held)))
            start, left = step.snapshot, [upgrade for upgrade in left if upgrade not in held]
        return [*steps, Draft(proven.snapshot, tuple(left))]

    def forget(self) -> None:
        self._made.clear()

    def _step(self, drafter: Drafter, start: Snapshot, due: Sequence[Upgrade]) -> Draft | None:
        if (key := (start.tree_id, tuple(due))) not in self._made:
            self._made[key] = drafter.redraft(start, due)
        return self._made[key]

    def _groups(self, upgrades: Sequence[Upgrade]) -> Iterator[list[Upgrade]]:
        safe = [upgrade for upgrade in upgrades if not stands_alone(upgrade)]
        yield from filter(None, ([u for u in safe if u.ecosystem == n] for n in self.drafters))
        yield from ([upgrade] for upgrade in upgrades if upgrade not in safe)
