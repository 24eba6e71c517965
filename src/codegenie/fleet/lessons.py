"""What one repository's fix tells the next: which releases to try apart from the batch."""

from collections.abc import Iterable

from codegenie.fleet.plan import FleetOutcome
from codegenie.report.documents.fix import FixDocument

MAX_LESSONS = 1000


def lessons_of(outcome: FleetOutcome) -> list[str]:
    """The releases, as `package@version`, that the gate rejected an upgrade to."""
    rejected = outcome.result.rejected if isinstance(outcome.result, FixDocument) else ()
    broke = (rejection.upgrade for rejection in rejected if rejection.reason == "gate_failed")
    return [f"{move.package}@{move.new}" for upgrade in broke for move in upgrade.moves]


def with_lessons(known: Iterable[str], new: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*known, *new]))[:MAX_LESSONS]
