"""The JSON form of a gate run. It is a contract: fields may be added, never changed."""

from typing import Any

from codegenie.gate.result import SignalResult, VerifyResult

SCHEMA_VERSION = 1


def verify_document(result: VerifyResult) -> dict[str, Any]:
    return {
        "schema_version": SCHEMA_VERSION,
        "passed": result.passed,
        "verdict": result.verdict,
        "base": result.base,
        "head": result.head,
        "scope": result.scope,
        "jail": result.jail,
        "signals": [_signal(signal) for signal in result.signals],
        "settings": dict(result.settings),
        "waived": list(result.waived),
        "notes": list(result.notes),
        "logs": str(result.logs),
        "duration_s": result.duration_s,
    }


def _signal(result: SignalResult) -> dict[str, Any]:
    signal = result.signal
    return {
        "kind": result.kind,
        "status": signal.status,
        "passed": signal.passed,
        "confidence": signal.confidence,
        "duration_s": result.duration_s,
        "summary": signal.summary,
        "remedy": signal.remedy,
        "details": dict(signal.details),
        "findings": [
            {
                "rule": finding.rule,
                "path": finding.path,
                "line": finding.line,
                "column": finding.column,
                "message": finding.message,
                "source": finding.source,
                "waived": finding.waived,
            }
            for finding in signal.findings
        ],
    }
