"""Every upgrade that would remove a vulnerable release, and why there is none."""

from collections.abc import Collection, Iterator, Sequence

from codegenie import ScanFinding
from codegenie.ext import Move, Obstacle, Refused, Upgrade
from codegenie_node.managers.registry import Release
from codegenie_node.planner.companions import stale_types, with_companions
from codegenie_node.planner.obstacles import Stuck
from codegenie_node.planner.picker import closures, pickers_for
from codegenie_node.planner.remedies import Pin, Remedies, Remedy
from codegenie_node.planner.second_tries import second_tries
from codegenie_node.planner.text_edits import range_of
from codegenie_node.project.semver import line_of, satisfies

_MAX_DETOURS = 8


class UpgradeCandidates:
    """For the findings of one vulnerable release."""

    def __init__(
        self,
        remedies: Remedies,
        findings: Sequence[ScanFinding],
        rejected: Collection[Upgrade] = (),
    ) -> None:
        self.remedies, self.findings = remedies, findings
        self._faults = {(u.subject, u.moves): u.faults for u in rejected}
        self._refusal: Obstacle | None = None
        self.graph, self.policy = remedies.graph, remedies.policy
        self.name, self.version = findings[0].package, findings[0].version
        self.is_malware = self.policy.is_malware(self.name, self.version)
        copies = self.graph.copies[self.name]
        self.keys = [key for key in copies if self.graph.packages[key].version == self.version]

    def __iter__(self) -> Iterator[Upgrade]:
        """Those that remove the most findings come first."""
        wanted = frozenset(finding.advisory for finding in self.findings)
        successors = {key: self._successors(key) for key in self.keys}
        left = {
            release: wanted & self.policy.advisories(self.name, release.version)
            for releases in successors.values()
            for release in releases
        }
        if any(self.graph.patch_of(self.graph.packages[key]) for key in self.keys):
            return
        # Where no release has the whole fix, a parent may still do without the package.
        for rest in sorted(dict.fromkeys([frozenset[str](), *left.values()]), key=len):
            if rest == wanted:
                break
            good = {key: [r for r in successors[key] if left[r] <= rest] for key in self.keys}
            if self._backport_is_coming(wanted - rest):
                good = {key: list(filter(self._in_line, good[key])) for key in good}
            for remedy in self._helpful(good, wanted - rest):
                try:
                    group = with_companions(remedy, self.remedies)
                except Refused as refusal:
                    self._refusal = self._refusal or refusal.obstacle
                    continue
                yield from self._tries(remedy, group, wanted - rest)

    def _tries(self, core: Remedy, group: Remedy, goal: frozenset[str]) -> Iterator[Upgrade]:
        """The group and, each time that one has been rejected, what may get round the cause."""
        pending, seen = [group], set()
        while pending:
            group = pending.pop()
            upgrade = self._upgrade(group, goal)
            if upgrade.moves not in seen:
                seen.add(upgrade.moves)
                yield upgrade
                if (faults := self._faults.get((upgrade.subject, upgrade.moves))) is not None:
                    pending += reversed(second_tries(core, group, faults, self.remedies))

    def obstacle(self, finding: ScanFinding) -> Obstacle:
        """Why no upgrade is left for it, once all have been asked for."""
        waiting = self._backport_is_coming({finding.advisory})
        return Stuck(self.remedies, self.keys, finding, self._refusal, waiting).obstacle()

    def _successors(self, key: str) -> list[Release]:
        if self.graph.is_sealed(key):  # its parent's authors choose, and by their own rules
            return self.policy.newer(self.name, self.version)
        return self.policy.successors(self.graph, key)

    def _helpful(self, good: dict[str, list[Release]], goal: frozenset[str]) -> Iterator[Remedy]:
        """A parent's new release may only reach this or another vulnerability by a new way."""
        for _ in range(_MAX_DETOURS):
            for remedy in self.remedies.for_copies(good, goal):
                if remedy.limits and not self._helps(remedy, goal):
                    self.remedies.rule_out(remedy)
                    break
                yield remedy
            else:
                return
        yield from (remedy for remedy in self.remedies.for_copies(good, goal) if not remedy.limits)

    def _helps(self, remedy: Remedy, goal: frozenset[str]) -> bool:
        pickers = pickers_for(remedy, self.graph, self.policy, ())
        try:
            picks = closures(pickers.values(), self.policy.registry)
        except Refused:
            return False
        staying = self.policy.advisories(self.name, self.version) - goal
        brought = (release for own in picks.values() for release in own.values())
        return all(self.policy.advisories(r.name, r.version) <= staying for r in brought)

    def _in_line(self, release: Release) -> bool:
        return line_of(release.version) == line_of(self.version)

    def _backport_is_coming(self, advisories: frozenset[str] | set[str]) -> bool:
        """Waiting a few days beats a major upgrade, unless it means keeping malware."""
        reasons = {
            objection.reason if objection else None
            for release in filter(self._in_line, self.policy.newer(self.name, self.version))
            if not advisories & self.policy.advisories(self.name, release.version)
            for objection in [self.policy.objection_for(self.graph, self.keys, release)]
        }
        return "too_new" in reasons and None not in reasons and not self.is_malware

    def _upgrade(self, remedy: Remedy, advisories: frozenset[str]) -> Upgrade:
        packages = self.graph.packages
        moves = {
            Move(pin.release.name, packages[pin.use.target].version, pin.release.version)
            for pin in remedy.pins
        }
        notes = {
            f"An override gives {pin.release} to {packages[pin.use.owner].name}, "
            f"which asks for {self.graph.declared(pin.use)}."
            for pin in remedy.pins
            if pin.override
        }
        notes |= {f"{pin.release} is deprecated." for pin in remedy.pins if pin.release.deprecated}
        if all(move.package != self.name for move in moves):
            notes.add(f"That replaces {self.name}@{self.version}.")
        notes |= {
            f"{pin.release} is a step back, because the later release is malware."
            for pin in remedy.pins
            if pin.back
        }
        moved = {pin.use.target for pin in remedy.pins}
        notes |= {
            f"{packages[use.owner]} bundles its own copy of {self.name}, which stays as it is."
            for key in self.keys
            for use in self.graph.uses[key]
            if key in moved and use.owner not in moved and self.graph.is_bundled(use)
        }
        stale = list(stale_types(remedy, self.graph))
        notes |= {f"{types} stays, and describes an older version." for types in stale}
        if remedy.apart:
            notes.add("It gets its own copies of what it needs, so that others keep theirs.")
        return Upgrade(
            package=self.name,
            version=self.version,
            recipe=remedy.recipe,
            moves=tuple(sorted(moves, key=lambda move: (move.package != self.name, move))),
            notes=tuple(sorted(notes)),
            advisories=tuple(sorted(advisories)),
            steps=(remedy,),
            crosses_major=any(line_of(move.old) != line_of(move.new) for move in moves),
            overrides_major=any(map(self._overrides_major, remedy.pins)),
            has_stale_types=bool(stale),
            keeps_ranges=not any(p.override or p.new_ranges(self.graph) for p in remedy.pins),
            likeness=self._likeness(remedy),
        )

    def _likeness(self, remedy: Remedy) -> str:
        """What breaks in one release of a new major version mostly breaks in all of them."""
        packages = self.graph.packages
        leaps = [
            pin
            for pin in remedy.pins
            if line_of(pin.release.version) != line_of(packages[pin.use.target].version)
        ]
        if any(pin.use.direct for pin in leaps):
            pins = [pin for pin in remedy.pins if pin.use.direct]
        elif any(pin.override for pin in leaps):
            pins = [pin for pin in remedy.pins if pin.use.direct or pin.override]
        else:
            return ""
        owners = {pin: pin.use.owner if pin.use.direct else packages[pin.use.owner] for pin in pins}
        parts = {f"{owners[p]}>{p.release.name}{line_of(p.release.version)}" for p in pins}
        return " ".join(sorted(parts))

    def _overrides_major(self, pin: Pin) -> bool:
        graph, new = self.graph, pin.release.version
        forced = pin.override or graph.wanted(pin.use).forced
        crosses = line_of(new) != line_of(graph.packages[pin.use.target].version)
        return forced and crosses and not satisfies(new, range_of(graph.declared(pin.use)))
