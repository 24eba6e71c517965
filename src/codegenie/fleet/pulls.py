"""`--max-prs`: workers open no pull request, and the command opens the most urgent at the end."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import sleep

from codegenie.errors import CodegenieError
from codegenie.files import write_atomically
from codegenie.fleet.journal import KEPT_S, Journal
from codegenie.fleet.plan import FleetOutcome, failure
from codegenie.forge.api import RateLimited, Refused
from codegenie.forge.choice import FORGES
from codegenie.forge.proposal import Proposal, Settled, open_proposal
from codegenie.report.documents.fix import FixDocument
from codegenie.text import Progress, plural

_WORST_FIRST = ("critical", "high", "unknown", "moderate", "low")
_PAUSE_S = 1  # as GitHub asks, between requests that create something


@contextmanager
def opening_pulls(journal: Journal, cap: int | None, say: Progress) -> Iterator[None]:
    """Opens them. The block must finish the journal, since until then the run may be resumed."""
    ledger = journal.path.with_suffix(".pulls")
    if cap is not None:
        for old in ledger.parent.glob("*.pulls"):
            with suppress(OSError):  # another run may be tidying up too
                if not old.with_suffix(".jsonl").exists() or _is_abandoned(old):
                    old.unlink()
        _open_worst_first(journal, cap, ledger, say)
    yield
    ledger.unlink(missing_ok=True)


def _is_abandoned(ledger: Path) -> bool:
    return ledger.stat().st_mtime < time.time() - KEPT_S


def _open_worst_first(journal: Journal, cap: int, ledger: Path, say: Progress) -> None:
    """A place is written down before it is used, so a kill can't lead to one too many."""
    taken: set[int] = set(json.loads(ledger.read_bytes())) if ledger.exists() else set()
    waiting = {at: outcome for at, outcome in journal.outcomes() if outcome.proposal}
    for position in sorted(waiting, key=lambda at: (_urgency(waiting[at]), -at), reverse=True):
        if position not in taken and len(taken) >= cap:
            continue
        write_atomically(ledger, json.dumps([*taken, position]).encode())
        outcome, error = _opened(waiting.pop(position), say)
        journal.amend(position, outcome)
        result = outcome.result
        is_declined = isinstance(result, FixDocument) and result.closed_pull_request
        if not isinstance(error, Refused) and not is_declined:  # with no answer, it may be open
            taken.add(position)
        write_atomically(ledger, json.dumps([*taken]).encode())
        if isinstance(error, RateLimited):
            break
        sleep(_PAUSE_S)
    if waiting:
        say(f"Held back {plural(len(waiting), 'pull request')} for a later run")


def _urgency(outcome: FleetOutcome) -> list[int]:
    assert isinstance(outcome.result, FixDocument)
    fixed = outcome.result.fixed
    by_severity = (sum(finding.severity == level for finding in fixed) for level in _WORST_FIRST)
    return [sum(bool(finding.known_exploited) for finding in fixed), *by_severity]


def _opened(held: FleetOutcome, say: Progress) -> tuple[FleetOutcome, CodegenieError | None]:
    assert held.proposal
    assert isinstance(held.result, FixDocument)
    try:
        result = _open(held.proposal, say).added_to(held.result)
    except CodegenieError as error:
        outcome = failure(error.problem, error.remedy)
        outcome.result, outcome.branch_at = held.result, held.branch_at
        return outcome, error
    return FleetOutcome(held.exit_code, result, None, held.branch_at), None


def _open(proposal: Proposal, say: Progress) -> Settled:
    forge = FORGES[proposal.forge](say)
    if forge.api.url != proposal.api or not forge.api.token:
        raise Refused(
            "With --max-prs, this command opens the pull requests, and it has no token for them.",
            f"Give it the workers' {forge.api.token_variable} and {forge.api.url_variable}.",
        )
    return open_proposal(forge, proposal)
