"""`--best-effort`: which checks an upgrade may go without, and how its commit says so."""

from collections.abc import Iterator
from typing import NamedTuple

from codegenie.gate.result import VerifyResult
from codegenie.git import Repository, Snapshot, changes_between
from codegenie.git.repository import TRAILER
from codegenie.text import one_line
from codegenie.trust import REGISTRY, SignalKind


class NotRun(NamedTuple):
    """A check that an unproven branch has gone without."""

    kind: str
    reason: str
    message: str


def is_proof(kind: SignalKind) -> bool:
    return kind not in REGISTRY or REGISTRY[kind].proof


def lacks_no_more(gate: VerifyResult, base: VerifyResult) -> bool:
    """Whether nothing failed, and what could not be checked is the same, for the same reason."""
    undecided = gate.verdict == base.verdict == "inconclusive"
    return undecided and set(_doubts(gate)) <= set(_doubts(base))


def _doubts(gate: VerifyResult) -> Iterator[tuple[str, str, str]]:
    for result in gate.signals:
        details = result.signal.details
        for folder, own in (details["projects"] if gate.projects else {".": details}).items():
            if reason := own.get("degraded_reason"):
                yield result.kind, folder, reason


def not_run(gate: VerifyResult) -> tuple[NotRun, ...]:
    """What kept an inconclusive run from a pass."""
    lacking = [r for r in gate.signals if r.signal.status in ("degraded", "skipped")]
    absent = [r for r in gate.signals if is_proof(r.kind) and r.signal.passed is None]
    return tuple(
        NotRun(r.kind, r.signal.details.get("degraded_reason", r.signal.status), r.signal.summary)
        for r in lacking or absent
    )


def marked(
    repository: Repository, parent: Snapshot, draft: Snapshot, gate: VerifyResult
) -> Snapshot:
    """`draft` again, with a message that says what `gate` could not check."""
    said = repository.store.git.line(
        "log", "-1", "--no-show-signature", "--format=%B", draft.commit
    )
    title, _, body = said.rpartition(f"\n{TRAILER}:")[0].partition("\n")
    # Not the summaries: they quote the project's output, which could close an issue from here.
    checks = one_line(", ".join(f"{check.kind} ({check.reason})" for check in not_run(gate)), 1000)
    warning = f"Unproven: this has not passed the gate. These checks did not run:\n{checks}"
    paths = {path for c in changes_between(parent, draft) for path in (c.old, c.new) if path}
    files = {path: draft.read(path) if path in draft else None for path in paths}
    return repository.edit(parent, files, f"{title} (unproven)\n\n{warning}\n{body}")
