"""Each upgrade with all that a reviewer is told of it, the most urgent first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from codegenie.advisories.advisory import ScanFinding
from codegenie.advisories.priority import urgency
from codegenie.fix.draft import subject_of
from codegenie.fix.result import FixResult
from codegenie.fix.risk import is_major, is_unproven, stands_alone
from codegenie.gate.exercise import MovedPackage, Site, moved_packages
from codegenie.plugins.review import Changelog
from codegenie.plugins.upgrades import Move, Upgrade
from codegenie.report.fix_wording import removed

_LAST = (float("inf"),)


@dataclass
class Entry:
    """Upgrades that make the same moves in one commit are one entry."""

    upgrades: list[Upgrade]
    commit: int | None
    """Its number on the branch. Not its id, which a remote branch with the same files lacks."""
    packages: list[MovedPackage] = field(default_factory=list)
    changelogs: list[Changelog] = field(default_factory=list)
    findings: list[ScanFinding] = field(default_factory=list)

    @property
    def moves(self) -> tuple[Move, ...]:
        return self.upgrades[0].moves

    @property
    def weakest(self) -> Upgrade:
        order = (None, "unexercised", "partial")
        return min(
            self.upgrades,
            key=lambda u: (not is_unproven(u), (*order, u.evidence).index(u.evidence)),
        )

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for upgrade in self.upgrades for note in upgrade.notes))

    @property
    def breaking(self) -> int:
        return sum(len(log.breaking) for log in self.changelogs)

    @property
    def sites_not_run(self) -> list[Site]:
        return list(dict.fromkeys(site for p in self.packages for site in p.sites_not_run))

    @property
    def was_run(self) -> bool:
        return self.weakest.evidence in ("exercised", "tooling")

    @property
    def is_risky(self) -> bool:
        """Whether it may break the project, and the tests leave that open."""
        may_break = any(map(is_major, self.upgrades)) or self.breaking > 0
        return is_unproven(self.weakest) or (may_break and not self.was_run)

    @property
    def is_doubtful(self) -> bool:
        """Whether the project has lines that use it and that no test ran, at less risk."""
        return not self.is_risky and stands_alone(self.weakest) and bool(self.sites_not_run)


def entries_of(result: FixResult) -> tuple[list[Entry], list[ScanFinding]]:
    """Also the findings that went with the upgrades, and with none in particular."""
    merged: dict[object, Entry] = {}
    own_commits = {
        (upgrade, upgrade.ecosystem): number
        for number, commit in enumerate(result.commits, 1)
        for upgrade in commit.upgrades
    }
    for upgrade in result.upgrades:
        commit = own_commits.get((upgrade, upgrade.ecosystem))
        key = upgrade.moves, upgrade.ecosystem, commit
        merged.setdefault(key, Entry([], commit)).upgrades.append(upgrade)
    entries = list(merged.values())
    moved = moved_packages(result.gate) if result.gate and result.branch else []
    changelogs = {log.move: log for log in result.review.changelogs}
    for entry in entries:
        entry.packages = _packages(entry, moved)
        entry.changelogs = [changelogs[move] for move in entry.moves if move in changelogs]
    others = _share_out(sorted(removed(result), key=urgency), entries)
    return sorted(entries, key=lambda e: urgency(e.findings[0]) if e.findings else _LAST), others


def _packages(entry: Entry, moved: Sequence[MovedPackage]) -> list[MovedPackage]:
    found = []
    for move in entry.moves:
        named = [package for package in moved if package.package == move.package]
        # A later upgrade may have taken the package further.
        found += [package for package in named if package.new == move.new] or named
    return found


def _share_out(findings: Iterable[ScanFinding], entries: Sequence[Entry]) -> list[ScanFinding]:
    made_for: dict[object, list[Entry]] = {}
    moving: dict[str, list[Entry]] = {}
    for entry in entries:
        for upgrade in entry.upgrades:
            for advisory in upgrade.advisories:
                made_for.setdefault((upgrade.subject, advisory), []).append(entry)
        for move in entry.moves:
            moving.setdefault(f"{move.package}@{move.old}", [entry])
    others = []
    for finding in findings:
        chain = (f"{finding.package}@{finding.version}", *reversed(finding.via))
        carriers = next((moving[release] for release in chain if release in moving), [])
        owners = made_for.get((subject_of(finding), finding.advisory), carriers)
        for entry in {id(entry): entry for entry in owners}.values():
            entry.findings.append(finding)
        if not owners:
            others.append(finding)
    return others
