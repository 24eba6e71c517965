"""A gate run, a scan and a fix, as their JSON documents."""

import json
from collections.abc import Mapping
from typing import Any

from codegenie.advisories.store import AdvisoryData
from codegenie.fix.repair.result import Attempt, Repair
from codegenie.fix.result import FixResult, Rejection
from codegenie.fix.risk import confidence_in, is_unproven
from codegenie.gate.result import SignalResult, VerifyResult
from codegenie.plugins.upgrades import Upgrade
from codegenie.report.documents import document_from, fix, scan
from codegenie.report.documents.scan import FindingDocument
from codegenie.report.documents.verify import (
    InferredDocument,
    ProjectDocument,
    SignalDocument,
    SignalFindingDocument,
    VerifyDocument,
)
from codegenie.scan.result import ScanResult


def verify_document(result: VerifyResult) -> VerifyDocument:
    return document_from(
        VerifyDocument,
        result,
        signals=list(map(_signal, result.signals)),
        settings=_json_values(result.settings),
        logs=str(result.logs),
        inferred=[document_from(InferredDocument, found) for found in result.inferred],
        projects=[document_from(ProjectDocument, project) for project in result.projects],
    )


def _signal(result: SignalResult) -> SignalDocument:
    signal, details = result.signal, _json_values(result.signal.details)
    findings = [document_from(SignalFindingDocument, finding) for finding in signal.findings]
    return document_from(SignalDocument, result, signal, details=details, findings=findings)


def _json_values(values: Mapping[str, Any]) -> Any:
    """What JSON has no type for, such as a date or a set, becomes its `str`."""
    return json.loads(json.dumps(dict(values), default=str))


def scan_document(result: ScanResult) -> scan.ScanDocument:
    findings = [document_from(scan.FindingDocument, finding) for finding in result.findings]
    return document_from(scan.ScanDocument, result, findings=findings, **coverage(result))


def coverage(result: ScanResult | FixResult) -> dict[str, object]:
    """The fields that say what was left out, and what the rest was checked against."""
    return {
        "ignored": [
            document_from(scan.IgnoredDocument, rule, rule.finding, expires=str(rule.expires))
            for rule in result.ignored
        ],
        "unscanned": [document_from(scan.UnscannedDocument, gap) for gap in result.unscanned],
        "unchecked": [document_from(scan.UncheckedDocument, gap) for gap in result.unchecked],
        "advisories": advisories_document(result.advisories),
    }


def advisories_document(data: AdvisoryData) -> scan.AdvisoriesDocument:
    newest, checked = (moment and moment.isoformat() for moment in (data.newest, data.checked))
    kev, epss = (feed and document_from(scan.FeedDocument, feed) for feed in (data.kev, data.epss))
    return document_from(
        scan.AdvisoriesDocument, data, newest=newest, checked=checked, kev=kev, epss=epss
    )


def fix_document(result: FixResult, pull: fix.PullRequest | None = None) -> fix.FixDocument:
    return document_from(
        fix.FixDocument,
        result,
        stopped=result.stopped and document_from(fix.ObstacleDocument, result.stopped),
        upgrades=[_kept(upgrade, result) for upgrade in result.upgrades],
        fixed=[document_from(FindingDocument, finding) for finding in result.fixed],
        remaining=[
            document_from(fix.RemainingDocument, left, left.finding) for left in result.remaining
        ],
        rejected=list(map(_rejection, result.rejected)),
        repairs=list(map(repair_document, result.repairs)),
        gate=result.gate and verify_document(result.gate),
        pull_request=pull,
        not_run=[document_from(fix.NotRunDocument, check) for check in result.not_run],
        commits=[document_from(fix.CommitDocument, commit) for commit in result.commits],
        gate_runs=document_from(fix.GateRunsDocument, result.gate_runs),
        bundles=[document_from(fix.BundleDocument, bundle) for bundle in result.bundles],
        **coverage(result),
    )


def _kept(upgrade: Upgrade, result: FixResult) -> fix.UpgradeDocument:
    if (own := result.commit_of(upgrade)) is None:
        return _upgrade(upgrade)
    confidence, unproven = confidence_in(upgrade), is_unproven(upgrade)
    return _upgrade(upgrade, confidence=confidence, unproven=unproven, commit=own.commit)


def _upgrade(upgrade: Upgrade, **more: object) -> fix.UpgradeDocument:
    moves = [document_from(fix.MoveDocument, move) for move in upgrade.moves]
    return document_from(fix.UpgradeDocument, upgrade, moves=moves, **more)


def _rejection(rejection: Rejection) -> fix.RejectionDocument:
    upgrade, gate = _upgrade(rejection.upgrade), rejection.gate and verify_document(rejection.gate)
    return document_from(fix.RejectionDocument, rejection.obstacle, upgrade=upgrade, gate=gate)


def attempt_document(attempt: Attempt) -> fix.AttemptDocument:
    gate = attempt.gate and verify_document(attempt.gate)
    return document_from(fix.AttemptDocument, attempt, gate=gate)


def repair_document(repair: Repair) -> fix.RepairDocument:
    over = repair.hand_over
    return document_from(
        fix.RepairDocument,
        repair,
        repair.upgrade,
        stopped=repair.stopped and document_from(fix.ObstacleDocument, repair.stopped),
        attempts=list(map(attempt_document, repair.attempts)),
        hand_over=over
        and fix.HandOverDocument(over.attempt.number, str(over.patch), over.applies_to),
    )
