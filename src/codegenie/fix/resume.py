"""Going on from the branch of an earlier run, so that a second run repeats no gate run."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from codegenie.cache import cache_key, load_bytes, store_bytes
from codegenie.fix.result import Rejection
from codegenie.gate.result import VerifyResult
from codegenie.git import Repository, Snapshot
from codegenie.git.branch import first_persons_commit
from codegenie.plugins.upgrades import Upgrade

SCHEMA_VERSION = 1
_GROUP = "fixes"


@dataclass(frozen=True)
class Record:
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
    ahead = git.attempt("merge-base", "--is-ancestor", base.commit, commit).ok
    ours = ahead and first_persons_commit(git, commit, f"^{base.commit}") is None
    return repository.snapshot(commit) if ours else None


def load_record(base: Snapshot, head: Snapshot) -> Record | None:
    try:
        data = load_bytes(_GROUP, _key(base, head))
        return msgspec.json.decode(data, type=Record, dec_hook=_decode)
    except msgspec.DecodeError:
        return None


def store_record(base: Snapshot, head: Snapshot, record: Record) -> None:
    bare = replace(
        record,
        upgrades=[replace(upgrade, steps=()) for upgrade in record.upgrades],
        rejections=[replace(r, upgrade=replace(r.upgrade, steps=())) for r in record.rejections],
    )
    store_bytes(_GROUP, _key(base, head), msgspec.json.encode(bare, enc_hook=str))


def _key(base: Snapshot, head: Snapshot) -> str:
    return cache_key(SCHEMA_VERSION, base.commit, head.commit, base.repository_path(""))


def _decode(kind: type, value: Any) -> Any:
    return Path(value) if kind is Path else value
