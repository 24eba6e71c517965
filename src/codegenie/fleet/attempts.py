"""When a repository is tried again within a run, on this machine and on Temporal alike."""

from codegenie.fleet.plan import FleetOutcome

ATTEMPTS = 4
FIRST_PAUSE_S = 1.0
BACKOFF = 2.0


def deserves_another(outcome: FleetOutcome, attempt: int) -> bool:
    """The first attempt is number 1."""
    return outcome.transient and attempt < ATTEMPTS


def pause_after(attempt: int) -> float:
    return FIRST_PAUSE_S * BACKOFF ** (attempt - 1)
