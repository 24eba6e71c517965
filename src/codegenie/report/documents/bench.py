"""A bench run."""

from collections.abc import Sequence

from msgspec import Struct

from codegenie.report.documents import Versioned
from codegenie.report.documents.fix import AttemptDocument


class BenchAttemptDocument(AttemptDocument):
    reasons: Sequence[str]


class CaseDocument(Struct):
    name: str
    outcome: str
    expected: str | None
    as_expected: bool
    message: str
    attempts: Sequence[BenchAttemptDocument]


class BenchDocument(Versioned, kw_only=True):
    passed: bool
    model: str | None
    settings: Sequence[str]
    repaired: int
    rejected: int
    wrong: int
    inconclusive: int
    attempts: int
    input_tokens: int
    output_tokens: int
    cases: Sequence[CaseDocument]
