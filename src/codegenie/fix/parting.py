"""Parting proven upgrades into commits by risk. It takes the package manager, and no gate run."""

from collections.abc import Iterator, Mapping, Sequence

from codegenie.errors import CodegenieError
from codegenie.fix.draft import Draft, Drafter, subject_of
from codegenie.fix.risk import stands_alone
from codegenie.git import Snapshot
from codegenie.plugins.upgrades import Upgrade


def parted(drafters: Mapping[str, Drafter], start: Snapshot, proven: Draft) -> Iterator[Draft]:
    """Steps from `start`. The last one has the files of `proven`, however the others came out.

    An upgrade that can't be made without a later one goes into that one's step.
    """
    left = list(proven.upgrades)
    due: list[Upgrade] = []
    for group in _groups(drafters, left):
        due = [upgrade for upgrade in (*due, *group) if upgrade in left]
        if len(due) == len(left):
            break
        drafter = drafters[group[0].ecosystem]
        try:
            step = drafter.redraft(start, due)
        except CodegenieError:  # the registry has gone, which is no reason to lose what is proven
            break
        if step is None:
            continue
        gone = {*map(subject_of, drafter.findings(start))}
        gone -= {*map(subject_of, drafter.findings(step.snapshot))}
        held = [u for u in left if u.subject in gone or u.subject in step.subjects]
        if len(held) == len(left) or step.snapshot.tree_id == proven.snapshot.tree_id:
            break
        yield Draft(step.snapshot, tuple(held))
        start, left = step.snapshot, [upgrade for upgrade in left if upgrade not in held]
    yield Draft(proven.snapshot, tuple(left))


def _groups(drafters: Mapping[str, Drafter], upgrades: Sequence[Upgrade]) -> list[list[Upgrade]]:
    safe = [upgrade for upgrade in upgrades if not stands_alone(upgrade)]
    together = ([upgrade for upgrade in safe if upgrade.ecosystem == name] for name in drafters)
    return [*filter(None, together), *([upgrade] for upgrade in upgrades if upgrade not in safe)]
