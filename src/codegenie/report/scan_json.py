"""The JSON form of a scan. It is a contract: fields may be added, never changed."""

from typing import Any

from codegenie.advisories.finding import ScanFinding
from codegenie.advisories.store import AdvisoryData
from codegenie.scan.result import ScanResult

SCHEMA_VERSION = 1


def scan_document(result: ScanResult) -> dict[str, Any]:
    return {
        "schema_version": SCHEMA_VERSION,
        "findings": [finding_document(finding) for finding in result.findings],
        "ignored": [
            finding_document(one.finding) | {"reason": one.reason, "expires": str(one.expires)}
            for one in result.ignored
        ],
        "filtered": result.filtered,
        "unscanned": [{"package": one.package, "reason": one.reason} for one in result.unscanned],
        "scanned": result.scanned,
        "advisories": advisories_document(result.advisories),
        "notes": list(result.notes),
    }


def finding_document(finding: ScanFinding) -> dict[str, Any]:
    return {
        "package": finding.package,
        "version": finding.version,
        "advisory": finding.advisory,
        "aliases": list(finding.aliases),
        "summary": finding.summary,
        "severity": finding.severity,
        "fixed_version": finding.fixed_version,
        "production": finding.production,
        "bundled": finding.bundled,
        "workspace": finding.workspace,
        "via": list(finding.via),
        "path": finding.path,
        "line": finding.line,
    }


def advisories_document(data: AdvisoryData) -> dict[str, Any]:
    return {
        "source": data.source,
        "records": data.records,
        "newest": data.newest and data.newest.isoformat(),
        "checked": data.checked and data.checked.isoformat(),
    }
