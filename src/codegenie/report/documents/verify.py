"""A gate run, and its events."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from codegenie.report.documents import Versioned
from codegenie.trust.scorer import Verdict
from codegenie.trust.signal import Confidence, Status

# Nothing holds a plugin to these types, and a fleet must read back whatever it gave.
_Flag = Annotated[Any, Meta(extra_json_schema={"type": ["boolean", "null"]})]
_Position = Annotated[Any, Meta(extra_json_schema={"type": ["integer", "null"]})]


class SignalFindingDocument(Struct):
    rule: str
    path: str | None
    line: _Position
    column: _Position
    message: str
    source: str | None
    waived: bool


class SignalDocument(Struct):
    kind: str
    status: Status
    passed: _Flag
    confidence: str
    duration_s: float
    summary: str
    remedy: str
    details: dict[str, Any]
    findings: Sequence[SignalFindingDocument]


class InferredDocument(Struct):
    setting: str
    value: Any
    source: str


class ProjectDocument(Struct):
    folder: str
    verdict: Verdict
    confidence: Confidence


class VerifyDocument(Versioned, kw_only=True):
    passed: bool
    verdict: Verdict
    base: str
    head: str
    scope: str
    jail: str
    signals: Sequence[SignalDocument]
    settings: dict[str, Any]
    waived: Sequence[str]
    notes: Sequence[str]
    logs: str
    duration_s: float
    confidence: Confidence = "low"
    confidence_reason: str = ""
    inferred: Sequence[InferredDocument] = ()
    projects: Sequence[ProjectDocument] = ()


class EventDocument(Versioned, kw_only=True):
    """One line of the file that `--events` names."""

    event: str
    kind: str | None
    status: str | None
    duration_s: float | None
