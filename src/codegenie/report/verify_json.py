"""The JSON form of a gate run."""

import json
from collections.abc import Mapping
from typing import Any

from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.report.documents import document_from
from codegenie.report.documents.verify import FaultDocument, SignalDocument, VerifyDocument


def verify_document(result: VerifyResult) -> VerifyDocument:
    signals, settings = list(map(_signal, result.signals)), _json_values(result.settings)
    return document_from(
        VerifyDocument, result, signals=signals, settings=settings, logs=str(result.logs)
    )


def _signal(result: SignalResult) -> SignalDocument:
    signal, details = result.signal, _json_values(result.signal.details)
    findings = [document_from(FaultDocument, finding) for finding in signal.findings]
    return document_from(SignalDocument, result, signal, details=details, findings=findings)


def _json_values(values: Mapping[str, Any]) -> Any:
    """What JSON has no type for, such as a date or a set, becomes its `str`."""
    return json.loads(json.dumps(dict(values), default=str))
