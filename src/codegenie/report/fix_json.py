"""The JSON form of a fix. It is a contract: fields may be added, never changed."""

from dataclasses import asdict
from typing import Any

from codegenie.fix.result import FixResult
from codegenie.plugins.upgrades import Upgrade
from codegenie.report.repair import repair_document
from codegenie.report.scan_json import advisories_document, finding_document
from codegenie.report.verify_json import verify_document

SCHEMA_VERSION = 1


def fix_document(result: FixResult) -> dict[str, Any]:
    return {
        "schema_version": SCHEMA_VERSION,
        "base": result.base,
        "branch": result.branch,
        "commit": result.commit,
        "changed": result.changed,
        "dry_run": result.dry_run,
        "stopped": result.stopped and asdict(result.stopped),
        "upgrades": [_upgrade(upgrade) for upgrade in result.upgrades],
        "fixed": [finding_document(finding) for finding in result.fixed],
        "remaining": [
            finding_document(one.finding) | {"reason": one.reason, "message": one.message}
            for one in result.remaining
        ],
        "rejected": [
            {
                "upgrade": _upgrade(one.upgrade),
                "reason": one.obstacle.reason,
                "message": one.obstacle.message,
                "gate": one.gate and verify_document(one.gate),
            }
            for one in result.rejected
        ],
        "repairs": [repair_document(repair) for repair in result.repairs],
        "gate": result.gate and verify_document(result.gate),
        "ignored": [
            finding_document(one.finding) | {"reason": one.reason, "expires": str(one.expires)}
            for one in result.ignored
        ],
        "unscanned": [{"package": one.package, "reason": one.reason} for one in result.unscanned],
        "advisories": advisories_document(result.advisories),
        "notes": list(result.notes),
    }


def _upgrade(upgrade: Upgrade) -> dict[str, Any]:
    return {
        "package": upgrade.package,
        "version": upgrade.version,
        "recipe": upgrade.recipe,
        "moves": [{"package": m.package, "from": m.old, "to": m.new} for m in upgrade.moves],
        "advisories": list(upgrade.advisories),
        "notes": list(upgrade.notes),
    }
