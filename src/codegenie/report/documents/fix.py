"""A fix, with a model's repairs."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from codegenie.report.documents import Versioned, scan
from codegenie.report.documents.verify import VerifyDocument


class ObstacleDocument(Struct):
    reason: str
    message: str


class MoveDocument(Struct, rename={"old": "from", "new": "to"}):
    package: str
    old: str
    new: str


class UpgradeDocument(Struct):
    package: str
    version: str
    recipe: str
    moves: Sequence[MoveDocument]
    advisories: Sequence[str]
    notes: Sequence[str]
    evidence: str | None = None
    confidence: str | None = None
    unproven: bool = False
    commit: str | None = None


class RemainingDocument(scan.FindingDocument, kw_only=True):
    reason: str
    message: str
    blocker: str | None = None
    step: str | None = None
    chain: Sequence[str] = ()


class CommitDocument(Struct):
    commit: str
    title: str
    kind: str
    notes: Sequence[str]


class GateRunsDocument(Struct):
    whole: int
    narrow: int


class BundleDocument(Struct):
    path: str
    rebuilt: bool
    message: str


class RejectionDocument(Struct):
    upgrade: UpgradeDocument
    reason: str
    message: str
    gate: VerifyDocument | None


class AttemptDocument(Struct):
    number: int
    outcome: str
    message: str
    summary: str
    files: Sequence[str]
    input_tokens: int
    output_tokens: int
    gate: VerifyDocument | None


class HandOverDocument(Struct):
    attempt: int
    patch: str
    applies_to: str


class RepairDocument(Struct):
    package: str
    version: str
    model: str
    repaired: bool
    stopped: ObstacleDocument | None
    attempts: Sequence[AttemptDocument]
    input_tokens: int
    output_tokens: int
    hand_over: HandOverDocument | None


class NotRunDocument(Struct):
    kind: str
    reason: str
    message: str


class PullRequest(Struct):
    number: int
    url: str
    action: Literal["opened", "updated", "unchanged"]


class ClosedPullRequest(Struct):
    number: int
    url: str
    by: Literal["person", "codegenie"]
    reason: str


class FixDocument(Versioned, kw_only=True):
    base: str
    branch: str | None
    commit: str | None
    changed: bool
    dry_run: bool
    stopped: ObstacleDocument | None
    upgrades: Sequence[UpgradeDocument]
    fixed: Sequence[scan.FindingDocument]
    remaining: Sequence[RemainingDocument]
    rejected: Sequence[RejectionDocument]
    repairs: Sequence[RepairDocument]
    gate: VerifyDocument | None
    ignored: Sequence[scan.IgnoredDocument]
    unscanned: Sequence[scan.UnscannedDocument]
    advisories: scan.AdvisoriesDocument
    notes: Sequence[str]
    pull_request: PullRequest | None
    lockfiles: Sequence[str] = ()
    unchecked: Sequence[scan.UncheckedDocument] = ()
    unproven: bool = False
    not_run: Sequence[NotRunDocument] = ()
    commits: Sequence[CommitDocument] = ()
    gate_runs: GateRunsDocument | None = None
    bundles: Sequence[BundleDocument] = ()
    closed_pull_request: ClosedPullRequest | None = None
    filtered: int = 0
