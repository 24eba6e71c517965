"""Going on from the branch of an earlier run, so that a second run repeats no gate run."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from codegenie.cache import cache_key, load_bytes, store_bytes
from codegenie.fix.loop import Loop
from codegenie.fix.result import Rejection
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
    """What is known about one commit of the branch."""

    conditions: str
    """A key of all that the verdicts depend on. The upgrades hold in any case."""
    upgrades: list[Upgrade]
    gate: VerifyResult
    rejections: list[Rejection]
    schema_version: int = SCHEMA_VERSION


def earlier_work(repository: Repository, base: Snapshot, branch: str) -> Snapshot | None:
    """The branch, if it is `base` with commits of codegenie's on top."""
    git = repository.git
    commit = git.line_or_none("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")
    if commit is None or commit == base.commit:
        return None
    ahead = git.is_ancestor(base.commit, commit)
    ours = ahead and first_persons_commit(git, commit, f"^{base.commit}") is None
    return repository.snapshot(commit) if ours else None


def resume(loop: Loop, earlier: Snapshot, conditions: object) -> None:
    """Start at `earlier` if it is accepted. Its verdicts stand while `conditions`, in JSON, do."""
    try:
        data = load_bytes(_GROUP, _key(loop.base, earlier))
        record = msgspec.json.decode(data, type=BranchRecord, dec_hook=_decode)
    except msgspec.DecodeError:
        record = None
    if record and record.conditions == _conditions(loop, earlier, conditions):
        gate, accepted = record.gate, record.gate.passed or loop.best_effort
        for rejection in record.rejections:
            if drafter := loop.drafters.get(rejection.upgrade.ecosystem):
                drafter.rejections[rejection.upgrade] = rejection
    else:
        loop.progress("Gating the branch of an earlier run")
        gate = loop.judge(earlier)
        accepted = loop.accepts(gate)
    if accepted:
        loop.current, loop.gate, loop.kept = earlier, gate, record.upgrades if record else []


def remember(loop: Loop, conditions: object) -> None:
    """Store what the loop has learned, for `resume`, if it has kept anything."""
    if loop.gate is None:
        return
    record = BranchRecord(
        _conditions(loop, loop.current, conditions),
        [replace(upgrade, steps=()) for upgrade in loop.kept],
        loop.gate,
        [
            replace(rejection, upgrade=replace(upgrade, steps=()))
            for drafter in loop.drafters.values()
            for upgrade, rejection in drafter.rejections.items()
        ],
    )
    store_bytes(_GROUP, _key(loop.base, loop.current), msgspec.json.encode(record, enc_hook=str))


def _conditions(loop: Loop, head: Snapshot, given: object) -> str:
    scans = map(loop.scan, (loop.base, head))
    return cache_key(
        [[loaded.module, loaded.version] for loaded in installed_plugins()],
        [version("codegenie"), sorted(REGISTRY)],
        [given, "best effort"] if loop.best_effort else given,
        [[[f.package, f.version, f.advisory] for f in scan.findings] for scan in scans],
        [drafter.planner.environment for drafter in loop.drafters.values()],
    )


def _key(base: Snapshot, head: Snapshot) -> str:
    return cache_key(SCHEMA_VERSION, base.commit, head.commit, base.repository_path(""))


def _decode(kind: type, value: Any) -> Any:
    return Path(value) if kind is Path else value
