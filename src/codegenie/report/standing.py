"""Where a repository stands, and each of its findings. The page, the CSV and the terminal agree."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from codegenie.report.documents.fix import FixDocument, RemainingDocument, UpgradeDocument
from codegenie.report.documents.fleet import RepositoryDocument, ScanOrFix
from codegenie.report.documents.scan import FindingDocument, IgnoredDocument
from codegenie.report.fix_wording import unproven_line
from codegenie.report.wording import unchecked_lines
from codegenie.scan.result import NEVER
from codegenie.text import one_line, plural

Reported = RepositoryDocument[ScanOrFix]
State = Literal["not_checked", "exposed", "blocked", "partly_fixed", "fixed", "ignored", "clean"]
Status = Literal[
    "open", "no_fix", "planned", "blocked", "not_judged", "unproven", "fixed", "ignored"
]

STATES: dict[State, str] = {
    "not_checked": "Not checked",
    "exposed": "Exposed",
    "blocked": "Blocked",
    "partly_fixed": "Partly fixed",
    "fixed": "Fixed, waiting for a merge",
    "ignored": "Only ignored findings",
    "clean": "Clean",
}
"""What needs a person most comes first."""
_LEAVING_OUT = ("scan.exclude leaves out ", "Submodules that are not checked out: ")


class Standing(NamedTuple):
    state: State
    caveat: str = ""
    """What the state alone would hide."""


def standing(reported: Reported) -> Standing:
    result = reported.result
    if result is None:
        return Standing("not_checked", "could not run")
    if result.unchecked:
        return Standing("not_checked", "read only in part")
    if isinstance(result, FixDocument) and (of_fix := _standing_of_fix(reported, result)):
        return of_fix
    if reported.error or reported.exit_code not in (0, 1):
        return Standing("not_checked", "inconclusive")
    if not isinstance(result, FixDocument) and result.findings:
        return Standing("exposed")
    unscanned = plural(len(result.unscanned), "dependency", "dependencies")
    gaps = [f"{unscanned} not scanned"] if result.unscanned else []
    gaps += ["some folders were left out"] if left_out(result) else []
    return Standing("ignored" if result.ignored else "clean", ", ".join(gaps))


def left_out(result: ScanOrFix | None) -> list[str]:
    """The notes on what the scan passed over, which a repository can decide for itself."""
    return [note for note in (result.notes if result else ()) if note.startswith(_LEAVING_OUT)]


def _standing_of_fix(reported: Reported, result: FixDocument) -> Standing | None:
    if result.unproven:
        return Standing("not_checked", "its branch is unproven")
    if result.stopped:
        return Standing("not_checked", "the fix has no verdict")
    if result.fixed and is_declined(result):
        return Standing("blocked", "a person closed its pull request")
    if result.fixed and reported.error:
        return Standing("blocked", "its branch could not be published")
    if result.fixed and not all(bundle.rebuilt for bundle in result.bundles):
        return Standing("partly_fixed", "a committed bundle may still hold the old code")
    if result.fixed:
        caveat = "no pull request yet, as --max-prs was reached" * reported.pull_request_held
        return Standing("partly_fixed" if result.remaining else "fixed", caveat)
    if any(left.reason == "planned" for left in result.remaining):
        return Standing("exposed", "has a plan")
    return Standing("blocked") if result.remaining else None


def is_declined(result: FixDocument) -> bool:
    return result.closed_pull_request is not None and result.closed_pull_request.by == "person"


def problems(reported: Reported) -> list[str]:
    """Why its work could not be done or judged, each with what to do."""
    error, result = reported.error, reported.result
    lines = [f"{error.problem} {error.remedy}"] if error else []
    if result:
        lines += unchecked_lines(result.unchecked)
    if isinstance(result, FixDocument):
        lines += [result.stopped.message] if result.stopped else []
        lines += [unproven_line(result)] if result.unproven else []
    return [one_line(line, 1500) for line in lines]


def findings_of(result: ScanOrFix | None) -> Iterator[tuple[Status, FindingDocument]]:
    if isinstance(result, FixDocument):
        yield from ((_status(result, left), left) for left in result.remaining)
        fixed: Status = "unproven" if result.unproven else "fixed"
        yield from (("blocked" if is_declined(result) else fixed, f) for f in result.fixed)
    elif result:
        yield from (("open" if f.fixed_version else "no_fix", f) for f in result.findings)
    if result:
        yield from (("ignored", finding) for finding in result.ignored)


def _status(result: FixDocument, left: RemainingDocument) -> Status:
    if left.reason == "planned":
        return "planned"
    stops = ("base_fails", "inconclusive", result.stopped and result.stopped.reason)
    return "not_judged" if left.reason in stops else "blocked"


def upgrade_for(result: FixDocument, finding: FindingDocument) -> UpgradeDocument | None:
    """The one that was made for its release, or else one that moves that release too."""
    release = finding.package, finding.version
    own = (u for u in result.upgrades if (u.package, u.version) == release)
    others = (u for u in result.upgrades if any((m.package, m.old) == release for m in u.moves))
    return next(own, None) or next(others, None)


def reason_for(status: Status, finding: FindingDocument) -> tuple[str, str]:
    """Why a finding stays, as a word and a sentence."""
    if isinstance(finding, RemainingDocument):
        return finding.reason, finding.message
    if isinstance(finding, IgnoredDocument):
        until = "" if finding.expires == str(NEVER) else f" (until {finding.expires})"
        return "ignored", f"{finding.reason}{until}"
    if status == "blocked":
        return "declined", "A branch fixes it, but a person closed the pull request."
    return "", ""
