"""Going on from where an earlier run ended, or was ended, so that no gate run is repeated."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from codegenie.cache import cache_key, load_bytes, store_bytes
from codegenie.fix.branch import Branch, commit_for, titled
from codegenie.fix.loop import Loop
from codegenie.fix.result import FixCommit, Rejection
from codegenie.gate.result import VerifyResult
from codegenie.git import Repository, Snapshot
from codegenie.git.branch import first_persons_commit
from codegenie.plugins.loading import installed_plugins
from codegenie.plugins.upgrades import Upgrade
from codegenie.trust import REGISTRY

SCHEMA_VERSION = 1
_GROUP = "fixes"


@dataclass(frozen=True)
class BranchRecord:
    """What is known about one commit of the branch, or about a base that has no branch yet."""

    conditions: str
    """A key of all that the verdicts depend on. The upgrades and commits hold in any case."""
    upgrades: list[Upgrade]
    gate: VerifyResult | None
    rejections: list[Rejection]
    schema_version: int = SCHEMA_VERSION
    commits: list[FixCommit] = field(default_factory=list)
    loose: int = 0
    """How many of the last commits have yet to be parted by risk."""
    verdicts: dict[str, VerifyResult] = field(default_factory=dict)


def earlier_work(repository: Repository, base: Snapshot, branch: str) -> Snapshot | None:
    """The branch, if it is `base` with commits of codegenie's on top."""
    git = repository.git
    commit = git.line_or_none("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")
    if commit is None or commit == base.commit:
        return None
    ahead = git.is_ancestor(base.commit, commit)
    ours = ahead and first_persons_commit(git, commit, f"^{base.commit}") is None
    return repository.snapshot(commit) if ours else None


def recall(loop: Loop, head: Snapshot, conditions: object) -> BranchRecord | None:
    """Take over what was rejected at `head`, if `conditions`, in JSON, are as they were.

    If they are not, the record comes without its gate run.
    """
    try:
        data = load_bytes(_GROUP, _key(loop.base, head))
        record = msgspec.json.decode(data, type=BranchRecord, dec_hook=_decode)
    except msgspec.DecodeError:
        return None
    if record.conditions != _conditions(loop, head, conditions):
        return replace(record, gate=None)
    loop.gates.verdicts |= record.verdicts
    for rejection in record.rejections:
        if drafter := loop.drafters.get(rejection.upgrade.ecosystem):
            drafter.rejections[rejection.upgrade] = rejection
    return record


def resume(loop: Loop, earlier: Snapshot, conditions: object) -> None:
    """Start at `earlier` if it is accepted."""
    record = recall(loop, earlier, conditions)
    is_known = record and all(commit.kind != "earlier" for commit in record.commits)
    if not is_known and loop.min_confidence != "low":
        return  # which upgrades it holds is not known, so neither is the confidence in each
    if record and record.gate:
        gate, accepted = record.gate, record.gate.passed or loop.gates.best_effort
    else:
        gate = loop.gates.whole(earlier, "Gating the branch of an earlier run")
        accepted = loop.gates.accepts(gate)
    weak = record and loop.too_weak(record.upgrades, gate)
    if accepted and loop.is_confident(gate) and not weak:
        loop.branch = _branch(loop, earlier, record)
        loop.gate, loop.gates.has_proof = gate, gate.passed


def _branch(loop: Loop, tip: Snapshot, record: BranchRecord | None) -> Branch:
    if record is None:
        title = titled("The work of an earlier run", loop.folder)
        return Branch.at(tip, [FixCommit(tip.commit, title, "earlier")])
    commits = record.commits
    if record.upgrades and not commits:
        commits = [commit_for(tip, record.upgrades, loop.folder)]
    if not record.loose:
        return Branch.at(tip, commits)
    fixed, loose = commits[: -record.loose], commits[-record.loose :]
    plain = tip.at(loose[0].commit)
    return Branch(tip, plain, tip.at(plain.ancestors(1)[0]), tuple(fixed), tuple(loose))


def remember(loop: Loop, commit: str, conditions: object) -> None:
    """Store what the loop has learned, for when the branch is at `commit`."""
    is_own = commit == loop.current.commit
    head, loose = loop.current if is_own else loop.base.at(commit), loop.branch.loose
    is_unparted = is_own and sum(bool(own.upgrades) for own in loose) == 1
    rejections = [r for drafter in loop.drafters.values() for r in drafter.final_rejections]
    record = BranchRecord(
        _conditions(loop, head, conditions),
        list(_bare(loop.kept)),
        loop.gate,
        [
            replace(rejection, upgrade=replace(rejection.upgrade, steps=()))
            for rejection in rejections
            # What got no verdict has another chance once all else has had one.
            if not (loop.is_finished and rejection.gate and rejection.gate.verdict != "fail")
        ],
        commits=[replace(own, upgrades=_bare(own.upgrades)) for own in loop.branch.commits],
        loose=len(loose) if is_unparted else 0,
        verdicts=_lasting_verdicts(loop),
    )
    store_bytes(_GROUP, _key(loop.base, head), msgspec.json.encode(record, enc_hook=str))
    if commit != loop.base.commit:  # so that deleting the branch starts afresh
        store_bytes(_GROUP, _key(loop.base, loop.base), b"")


def _lasting_verdicts(loop: Loop) -> dict[str, VerifyResult]:
    """The failures that the base is not the cause of and, until the run ends, the base's pass."""
    own = loop.gates.verdicts.get(loop.base.tree_id)
    if not loop.gate and not (own and own.passed):
        return {}
    verdicts = {tree: gate for tree, gate in loop.gates.verdicts.items() if gate.verdict == "fail"}
    verdicts.pop(loop.base.tree_id, None)
    if own and own.passed and not loop.is_finished:
        verdicts[loop.base.tree_id] = own
    return verdicts


def _bare(upgrades: Sequence[Upgrade]) -> tuple[Upgrade, ...]:
    return tuple(replace(upgrade, steps=()) for upgrade in upgrades)


def _conditions(loop: Loop, head: Snapshot, given: object) -> str:
    scans = map(loop.scan, (loop.base, head))
    return cache_key(
        [[loaded.module, loaded.version] for loaded in installed_plugins()],
        [version("codegenie"), sorted(REGISTRY)],
        [given, loop.gates.best_effort, loop.min_confidence],
        [[[f.package, f.version, f.advisory] for f in scan.findings] for scan in scans],
        [drafter.planner.environment for drafter in loop.drafters.values()],
    )


def _key(base: Snapshot, head: Snapshot) -> str:
    return cache_key(SCHEMA_VERSION, base.commit, head.commit, base.repository_path(""))


def _decode(kind: type, value: Any) -> Any:
    return Path(value) if kind is Path else value
