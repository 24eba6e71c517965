"""What the page's script reads. Whatever repeats is stored once, and named by its place."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from codegenie.advisories.priority import urgency
from codegenie.gate.exercise import Exercise, MovedPackage
from codegenie.report.documents.fix import FixDocument, RemainingDocument, UpgradeDocument
from codegenie.report.documents.scan import FindingDocument
from codegenie.report.documents.verify import VerifyDocument
from codegenie.report.fleet_summary import notes_of
from codegenie.report.page.rows import STATUSES, Repository, Row
from codegenie.report.page.steps import Step, in_words
from codegenie.report.scan_markdown import advisory_url
from codegenie.report.standing import STATES, problems, reason_for, upgrade_for
from codegenie.report.wording import WORST_FIRST, short
from codegenie.text import first_few, one_line, plural

_WEB = re.compile(r"https?://[\w.:\[\]-]+(/[!-~]*)?", re.ASCII)
_LONGEST = 1500
_MOST_NOTES = 50
_EVIDENCE = {
    "exercised": "The tests ran the code that uses it.",
    "partial": "The tests ran only some of the code that uses it.",
    "unexercised": "No test was seen to use it. Only loading and static checks speak for it.",
    "tooling": "Only the build or the test tools use it, and those ran.",
}


def web_address(text: str) -> str | None:
    """Only http and https, and nothing with a login."""
    return text if _WEB.fullmatch(text) else None


class _Table(dict[Hashable, int]):
    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return len(self) - 1


def page_data(repositories: Sequence[Repository], steps: Sequence[Step]) -> dict[str, Any]:
    """model.js names the columns of `findings`, whose rows come worst first."""
    shared, ranked = _Table(), []
    step_of = {row: place for place, step in enumerate(steps) for row in step.rows}
    for place, repository in enumerate(repositories):
        result = repository.reported.result
        fix = result if isinstance(result, FixDocument) else None
        moved = _moved(fix.gate) if fix and fix.gate else []
        for row in repository.rows:
            finding = row.finding
            values = (
                _advisory(finding),
                finding.package,
                finding.version,
                finding.fixed_version,
                row.status,
                _chain(finding),
                (finding.path, finding.workspace),
                (finding.production, finding.imported, finding.bundled, row.is_new),
                _why(row, fix),
                _upgrade(row, fix, moved) if fix else None,
            )
            line, step = finding.line or 0, step_of.get(row, -1)
            ranked.append((urgency(finding), [place, line, step, *(shared[v] for v in values)]))
    return {
        "severities": WORST_FIRST,
        "states": STATES,
        "statuses": STATUSES,
        "evidence": _EVIDENCE,
        "steps": [(step.key, step.title) for step in steps],
        "repositories": [_repository(repository) for repository in repositories],
        "shared": _printable(list(shared)),
        "findings": [columns for _, columns in sorted(ranked)],
    }


def _printable(value: Any) -> Any:
    if isinstance(value, str):
        return one_line(value, _LONGEST)
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    return [_printable(item) for item in value] if isinstance(value, list | tuple) else value


def _advisory(f: FindingDocument) -> Hashable:
    url = advisory_url(f.advisory)
    return f.advisory, f.severity, f.summary, tuple(f.aliases), f.known_exploited, f.epss, url


def _chain(finding: FindingDocument) -> Hashable:
    """The packages above it, from a direct dependency down."""
    chain = isinstance(finding, RemainingDocument) and finding.chain
    own = (finding.package, f"{finding.package}@{finding.version}")
    return tuple(link for link in chain or finding.via if link not in own)


def _why(row: Row, fix: FixDocument | None) -> Hashable:
    if row.status in ("unconfirmed", "gone", "planned"):
        return None
    finding = row.finding
    reason, message = reason_for(row.status, finding)
    if not (fix and isinstance(finding, RemainingDocument)):
        return (in_words(reason), message, None, None, ()) if reason else None
    release = finding.package, finding.version
    tried = (
        (_moves(rejection.upgrade), rejection.message, _failures(rejection.gate))
        for rejection in fix.rejected
        if (rejection.upgrade.package, rejection.upgrade.version) == release
    )
    return in_words(reason), message, finding.blocker, finding.step, tuple(tried)[:5]


def _moves(upgrade: UpgradeDocument) -> str:
    return first_few([f"{move.package} {move.old} → {move.new}" for move in upgrade.moves], 8)


def _failures(gate: VerifyDocument | None) -> tuple[str, ...]:
    failed = (s for s in (gate.signals if gate else ()) if s.status == "failed")
    found = (finding for signal in failed for finding in signal.findings if not finding.waived)
    places = ((":".join(str(part) for part in (f.path, f.line) if part), f) for f in found)
    return tuple(f"{place} {finding.message}" for place, finding in places)[:5]


def _upgrade(row: Row, fix: FixDocument, moved: Sequence[MovedPackage]) -> Hashable:
    is_fixed = row.status in ("fixed", "unproven", "planned")
    if not is_fixed or not (upgrade := upgrade_for(fix, row.finding)):
        return None
    names = {(move.package, move.new) for move in upgrade.moves}
    sites = (_sites(p) for p in moved if p.sites and (p.package, p.new) in names)
    commit = next((made.title for made in fix.commits if made.commit == upgrade.commit), None)
    notes = (*sites, *upgrade.notes)
    return _moves(upgrade), upgrade.recipe, upgrade.evidence, commit, upgrade.unproven, notes


def _sites(package: MovedPackage) -> str:
    ran = f"{package.package}: {package.sites_run} of {plural(package.sites, 'place')} seen to run"
    missed = list(dict.fromkeys(f"{site.path}:{site.line}" for site in package.sites_not_run))
    return f"{ran}; not {first_few(missed)}" if missed else ran


def _moved(gate: VerifyDocument) -> list[MovedPackage]:
    moved = []
    for signal in gate.signals:
        with suppress(msgspec.ValidationError):  # another plugin may mean something else by them
            whole = msgspec.convert(signal.details, Exercise)
            moved += [p for own in (whole, *whole.projects.values()) for p in own.packages or ()]
    return moved


def _repository(repository: Repository) -> Any:
    reported, result = repository.reported, repository.reported.result
    about: dict[str, Any] = {
        "id": reported.repository,
        "key": repository.key,
        "name": repository.name,
        "owner": repository.owner,
        "unread": repository.is_unread,
        "url": web_address(reported.repository.partition("#")[0]),
        "state": repository.standing.state,
        "caveat": repository.standing.caveat,
        "problems": problems(reported),
        "notes": notes_of(result)[:_MOST_NOTES] if result else [],
        "lockfiles": first_few(result.lockfiles) if result else "",
    }
    if isinstance(result, FixDocument):
        about |= _fix(repository, result)
    return _printable(about)


def _fix(repository: Repository, result: FixDocument) -> dict[str, Any]:
    about: dict[str, Any] = {}
    if result.branch:
        at = repository.reported.branch_at
        place = at and ("pushed to origin" if at.pushed else f"only in {at.machine}:{at.folder}")
        built_on = (at and at.built_on) or short(result.base)
        about["branch"] = {"name": result.branch, "place": place, "builtOn": built_on}
    if pull := result.pull_request or result.closed_pull_request:
        closed = result.closed_pull_request if not result.pull_request else None
        note = closed and f"closed by {'a person' if closed.by == 'person' else 'codegenie'}"
        about["pull"] = {"number": pull.number, "url": web_address(pull.url), "note": note}
    if gate := result.gate:
        about["gate"] = {
            "verdict": gate.verdict,
            "confidence": gate.confidence,
            "reason": gate.confidence_reason,
            "signals": [(signal.kind, signal.status, signal.summary) for signal in gate.signals],
        }
    return about
