"""Documents of scans and fixes, made by hand, for the reports that are built from them."""

from datetime import UTC, datetime, timedelta

from codegenie.report.documents import fix, scan
from codegenie.report.documents.fleet import BranchPlace, ErrorDocument, RepositoryDocument
from codegenie.report.documents.verify import SignalDocument, VerifyDocument
from codegenie.report.history import Recorder

START = datetime(2026, 3, 1, tzinfo=UTC)
UNREADABLE = scan.UncheckedDocument("web/yarn.lock", "It is cut short.", "Mend it.")


def finding(package, kind=scan.FindingDocument, **values):
    usual = {
        "version": "1.0.0",
        "advisory": f"GHSA-{package}",
        "aliases": [],
        "summary": f"A flaw in {package}",
        "severity": "high",
        "fixed_version": "1.0.1",
        "production": True,
        "bundled": False,
        "workspace": "",
        "via": [],
        "path": "package-lock.json",
        "line": 7,
    }
    return kind(package=package, **usual | values)


def left(package, reason, message="It stays.", **values):
    return finding(package, fix.RemainingDocument, reason=reason, message=message, **values)


def ignored(package, reason="Not reachable."):
    return finding(package, scan.IgnoredDocument, reason=reason, expires="2030-01-01")


def upgrade(package, **values):
    moves = [fix.MoveDocument(package, "1.0.0", "1.0.1")]
    usual = {"version": "1.0.0", "recipe": "lockfile", "moves": moves, "notes": []}
    return fix.UpgradeDocument(package=package, advisories=[f"GHSA-{package}"], **usual | values)


def gate(details=None, summary="2 tests passed", reason="the tests ran"):
    signal = SignalDocument("tests", "passed", True, "high", 1.0, summary, "", details or {}, [])
    return VerifyDocument(
        **dict.fromkeys(("base", "head", "scope", "jail", "logs"), ""),
        settings={},
        waived=[],
        notes=[],
        duration_s=1.0,
        passed=True,
        verdict="pass",
        signals=[signal],
        confidence="medium",
        confidence_reason=reason,
    )


def _coverage(records=100):
    return {
        "ignored": [],
        "unscanned": [],
        "notes": [],
        "lockfiles": ["package-lock.json"],
        "advisories": scan.AdvisoriesDocument("osv.zip", records, None, None),
    }


def scanned(name, *findings, records=100, **values):
    values = _coverage(records) | values
    result = scan.ScanDocument(findings=findings, filtered=0, scanned=10, **values)
    return RepositoryDocument(name, 1 if findings else 3 if result.unchecked else 0, result, None)


def fixed(name, gone=(), remaining=(), **values):
    usual = {
        "base": "a" * 40,
        "branch": "codegenie/fix" if gone else None,
        "commit": "b" * 40 if gone else None,
        "changed": bool(gone),
        "dry_run": False,
        "stopped": None,
        "upgrades": [upgrade(each.package) for each in gone],
        "rejected": [],
        "repairs": [],
        "gate": gate() if gone else None,
        "pull_request": None,
    }
    result = fix.FixDocument(fixed=gone, remaining=remaining, **usual | _coverage() | values)
    code = 3 if result.stopped or result.unproven else 1 if remaining else 0
    place = BranchPlace("builder", "/clones/a", bool(result.pull_request), "main") if gone else None
    return RepositoryDocument(name, code, result, None, place)


def failed(name, problem="The clone failed."):
    return RepositoryDocument(name, 2, None, ErrorDocument(problem, "Check the address."))


def record(path, day, *repositories, amends=False):
    recorder = Recorder(path)
    assert tuple(recorder.watch(repositories)) == repositories
    return recorder.finish(START + timedelta(days=day), amends=amends)
