"""The JSON form of a scan."""

from codegenie.fix.result import FixResult
from codegenie.report.documents import document_from, scan
from codegenie.scan.result import ScanResult


def scan_document(result: ScanResult) -> scan.ScanDocument:
    findings = [document_from(scan.FindingDocument, finding) for finding in result.findings]
    return document_from(scan.ScanDocument, result, findings=findings, **coverage(result))


def coverage(result: ScanResult | FixResult) -> dict[str, object]:
    """The fields that say what was left out, and what the rest was checked against."""
    data = result.advisories
    newest, checked = (moment and moment.isoformat() for moment in (data.newest, data.checked))
    return {
        "ignored": [
            document_from(scan.IgnoredDocument, rule, rule.finding, expires=str(rule.expires))
            for rule in result.ignored
        ],
        "unscanned": [document_from(scan.UnscannedDocument, gap) for gap in result.unscanned],
        "advisories": document_from(scan.AdvisoriesDocument, data, newest=newest, checked=checked),
    }
