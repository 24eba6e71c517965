"""Reading a failed gate run: which upgrades to take apart from the rest."""

import re
from collections.abc import Sequence

from codegenie.fix.draft import Draft
from codegenie.fix.risk import is_major
from codegenie.gate.narrow import clues_in, faults_of
from codegenie.gate.result import VerifyResult
from codegenie.plugins.hooks import Planner
from codegenie.plugins.upgrades import Subject, Upgrade
from codegenie.trust import Finding

_ONE_BY_ONE = 6
"""More suspects than this are halved."""
_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")

Mark = tuple[str, str, str | None, int | None, str]


def parts_of(planner: Planner, draft: Draft, gate: VerifyResult) -> list[set[Subject]]:
    """For a draft with several subjects, the order to try them in: the likely innocent first."""
    subjects = _subjects(draft.upgrades)
    named = planner.suspects(draft.snapshot, draft.upgrades, list(clues_in(gate)))
    doubted = [upgrade for upgrade in draft.upgrades if upgrade.doubt]
    for guess in (named, doubted, [upgrade for upgrade in draft.upgrades if is_major(upgrade)]):
        suspects = _subjects([upgrade for upgrade in draft.upgrades if upgrade in guess])
        rest = set(subjects).difference(suspects)
        if 0 < len(suspects) <= _ONE_BY_ONE:
            return list(filter(None, [rest, *({subject} for subject in suspects)]))
        if suspects and rest:
            return [rest, set(suspects)]
    half = len(subjects) // 2
    return [set(subjects[:half]), set(subjects[half:])]


def marks_of(gate: VerifyResult) -> set[Mark]:
    """What went wrong and where, in a form that is the same for another version of a package."""
    return {
        (kind, finding.rule, finding.path, finding.line, _VERSION.sub("", finding.message))
        for kind, signal in faults_of(gate).items()
        for finding in signal.findings or [Finding("", signal.summary)]
        if not finding.waived
    }


def repeaters(
    upgrades: Sequence[Upgrade], gate: VerifyResult, earlier: dict[Subject, set[Mark]]
) -> list[Upgrade]:
    """Those whose subject, and no other, has caused one of these faults at the same place."""
    guilty = set()
    for mark in marks_of(gate):
        owners = {u.subject for u in upgrades if mark in earlier.get(u.subject, ())}
        if len(owners) == 1 and mark[2]:
            guilty |= owners
    return [upgrade for upgrade in upgrades if upgrade.subject in guilty]


def _subjects(upgrades: Sequence[Upgrade]) -> list[Subject]:
    return list(dict.fromkeys(upgrade.subject for upgrade in upgrades))
