"""The JSON form of a fix."""

from codegenie.fix.result import FixResult, Rejection
from codegenie.plugins.upgrades import Upgrade
from codegenie.report.documents import document_from, fix
from codegenie.report.documents.scan import FindingDocument
from codegenie.report.repair import repair_document
from codegenie.report.scan_json import coverage
from codegenie.report.verify_json import verify_document


def fix_document(result: FixResult, pull: fix.PullRequest | None = None) -> fix.FixDocument:
    return document_from(
        fix.FixDocument,
        result,
        stopped=result.stopped and document_from(fix.ObstacleDocument, result.stopped),
        upgrades=list(map(_upgrade, result.upgrades)),
        fixed=[document_from(FindingDocument, finding) for finding in result.fixed],
        remaining=[
            document_from(fix.RemainingDocument, left, left.finding) for left in result.remaining
        ],
        rejected=list(map(_rejection, result.rejected)),
        repairs=list(map(repair_document, result.repairs)),
        gate=result.gate and verify_document(result.gate),
        pull_request=pull,
        **coverage(result),
    )


def _upgrade(upgrade: Upgrade) -> fix.UpgradeDocument:
    moves = [document_from(fix.MoveDocument, move) for move in upgrade.moves]
    return document_from(fix.UpgradeDocument, upgrade, moves=moves)


def _rejection(rejection: Rejection) -> fix.RejectionDocument:
    upgrade, gate = _upgrade(rejection.upgrade), rejection.gate and verify_document(rejection.gate)
    return document_from(fix.RejectionDocument, rejection.obstacle, upgrade=upgrade, gate=gate)
