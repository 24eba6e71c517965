"""What comes back from each repository. It travels, and is stored, as JSON."""

import re
from typing import Any, Generic

import msgspec

from codegenie.report.documents.fix import FixDocument
from codegenie.report.documents.fleet import BranchPlace, ErrorDocument, R, ScanOrFix
from codegenie.report.documents.scan import ScanDocument

COULD_NOT_RUN = 2


class OutcomeOf(msgspec.Struct, Generic[R], omit_defaults=True):
    exit_code: int
    result: R | None
    error: ErrorDocument | None
    branch_at: BranchPlace | None = None
    transient: bool = False
    """Whether another attempt could do better."""


FleetOutcome = OutcomeOf[ScanOrFix]


def parse_outcome(stored: dict[str, Any]) -> FleetOutcome:
    is_fix = "remaining" in (stored["result"] or ())
    kind: Any = OutcomeOf[FixDocument] if is_fix else OutcomeOf[ScanDocument]
    try:
        outcome: FleetOutcome = msgspec.convert(stored, kind)
    except msgspec.ValidationError as error:
        return failure(f"Its result can't be read: {error}.", "Run it by itself.")
    return outcome


def failure(problem: str, remedy: str = "", *, transient: bool = False) -> FleetOutcome:
    problem = re.sub(r"//[^/\s]*@", "//", problem)  # git may quote a URL with its login
    return FleetOutcome(COULD_NOT_RUN, None, ErrorDocument(problem, remedy), transient=transient)
