"""Every upgrade that would remove a vulnerable release, and why there is none."""

from collections.abc import Iterator, Sequence

from codegenie import ScanFinding
from codegenie.ext import Move, Obstacle, Refused, Upgrade
from codegenie_node.managers.registry import Release
from codegenie_node.planner.companions import with_companions
from codegenie_node.planner.picker import closures, pickers_for
from codegenie_node.planner.remedies import Pin, Remedies, Remedy
from codegenie_node.planner.text_edits import range_of
from codegenie_node.project.semver import line_of, satisfies

_MAX_DETOURS = 8
_ADVICE = {
    "too_new": "Run again later, or lower that setting.",
    "engines": "Move to a newer Node first.",
    "adds_vulnerability": "Wait for a release without either, or ignore this one with a reason.",
    "supply_chain": "Read that release. If it is sound, run again with --waive and that rule.",
    "peers": "Upgrade or replace that package first.",
}
_FOR_MALWARE = "It is malware: remove it, and change the secrets of each machine that installed it."


class UpgradeCandidates:
    """For the findings of one vulnerable release."""

    def __init__(self, remedies: Remedies, findings: Sequence[ScanFinding]) -> None:
        self.remedies, self.findings = remedies, findings
        self._refusal: Obstacle | None = None
        self.graph, self.policy = remedies.graph, remedies.policy
        self.name, self.version = findings[0].package, findings[0].version
        self.is_malware = self.policy.is_malware(self.name, self.version)
        copies = self.graph.copies[self.name]
        self.keys = [key for key in copies if self.graph.packages[key].version == self.version]

    def __iter__(self) -> Iterator[Upgrade]:
        """Those that remove the most findings come first."""
        wanted = frozenset(finding.advisory for finding in self.findings)
        successors = {key: self.policy.successors(self.graph, key) for key in self.keys}
        left = {
            release: wanted & self.policy.advisories(self.name, release.version)
            for releases in successors.values()
            for release in releases
        }
        for rest in sorted(dict.fromkeys(left.values()), key=len):
            if rest == wanted:
                break
            good = {key: [r for r in successors[key] if left[r] <= rest] for key in self.keys}
            if self._backport_is_coming(wanted - rest):
                good = {key: list(filter(self._in_line, good[key])) for key in good}
            for remedy in self._helpful(good, wanted - rest) if all(good.values()) else ():
                try:
                    yield self._upgrade(with_companions(remedy, self.remedies), wanted - rest)
                except Refused as refusal:
                    self._refusal = self._refusal or refusal.obstacle

    def obstacle(self, finding: ScanFinding) -> Obstacle:
        """Why no upgrade is left for it, once all have been asked for."""
        if fixed_in_place := self._held():
            return fixed_in_place
        newer, earlier = (
            [r for r in releases(self.name, self.version) if not self._has(r, finding)]
            for releases in (self.policy.newer, self.policy.earlier)
        )
        fixes = newer + earlier if self.is_malware else newer
        if not fixes:
            return Obstacle("no_fixed_version", self._without_a_fix(finding, earlier))
        objections = [self._objection(release) for release in fixes]
        lasting = (o for o in objections if o and o.reason != "adds_vulnerability")
        if all(objections) or self._backport_is_coming({finding.advisory}):
            first = next(lasting, objections[0])
        else:
            first = self._refusal
        if first:
            advice = _FOR_MALWARE if self.is_malware else _ADVICE[first.reason]
            return Obstacle(first.reason, f"{first.message}. {advice}")
        fix = fixes[objections.index(None)]
        owners = ", ".join(sorted(self.graph.owners(self.keys))) or "the project"
        if self.graph.uses[self.keys[0]]:
            message = f"No recipe in fix.recipes can give {fix} to {owners}. Upgrade it by hand."
            return Obstacle("out_of_range", message)
        return Obstacle("unused", "Nothing depends on it. Write the lockfile again to drop it.")

    def _has(self, release: Release, finding: ScanFinding) -> bool:
        return finding.advisory in self.policy.advisories(self.name, release.version)

    def _without_a_fix(self, finding: ScanFinding, earlier: Sequence[Release]) -> str:
        if self.is_malware:
            return f"No other release is safe. {_FOR_MALWARE}"
        what = "No newer release has a fix"
        if finding.fixed_version:
            what = f"The registry lacks the fixed version, {finding.fixed_version}"
        safe = (r for r in earlier if not self.policy.advisories(self.name, r.version))
        back = next(filter(self._in_line, safe), None)
        advice = f"Go back to {back}, replace the package" if back else "Replace the package"
        return f"{what}. {advice}, or ignore the advisory with a reason."

    def _helpful(self, good: dict[str, list[Release]], goal: frozenset[str]) -> Iterator[Remedy]:
        """A parent's new release may only reach this or another vulnerability by a new way."""
        for _ in range(_MAX_DETOURS):
            for remedy in self.remedies.for_copies(good):
                if remedy.limits and not self._helps(remedy, goal):
                    self.remedies.rule_out(remedy)
                    break
                yield remedy
            else:
                return
        yield from (remedy for remedy in self.remedies.for_copies(good) if not remedy.limits)

    def _helps(self, remedy: Remedy, goal: frozenset[str]) -> bool:
        pickers = pickers_for(remedy, self.graph, self.policy, ())
        try:
            picks = closures(pickers.values(), self.policy.registry)
        except Refused:
            return False
        staying = self.policy.advisories(self.name, self.version) - goal
        brought = (release for own in picks.values() for release in own.values())
        return all(self.policy.advisories(r.name, r.version) <= staying for r in brought)

    def _held(self) -> Obstacle | None:
        graph = self.graph
        for key in self.keys:
            if graph.is_sealed(key):
                owners = ", ".join(sorted(graph.owners([key]))) or "another package"
                message = f"It comes inside {owners}, so only a new release of that can replace it."
                return Obstacle("bundled", message)
            if patch := graph.patch_of(graph.packages[key]):
                message = f"The project patches this version in {patch}. Port that by hand."
                return Obstacle("patched", message)
        return None

    def _objection(self, release: Release) -> Obstacle | None:
        nodes = {node for key in self.keys for node in self.policy.nodes(self.graph, key)}
        known = self.policy.advisories(self.name, self.version)
        return self.policy.objection(release, known, nodes)

    def _in_line(self, release: Release) -> bool:
        return line_of(release.version) == line_of(self.version)

    def _backport_is_coming(self, advisories: frozenset[str] | set[str]) -> bool:
        """Waiting a few days beats a major upgrade, unless it means keeping malware."""
        reasons = {
            objection.reason if (objection := self._objection(release)) else None
            for release in filter(self._in_line, self.policy.newer(self.name, self.version))
            if not advisories & self.policy.advisories(self.name, release.version)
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
            overrides_major=any(map(self._overrides_major, remedy.pins)),
        )

    def _overrides_major(self, pin: Pin) -> bool:
        graph, new = self.graph, pin.release.version
        forced = pin.override or graph.wanted(pin.use).forced
        crosses = line_of(new) != line_of(graph.packages[pin.use.target].version)
        return forced and crosses and not satisfies(new, range_of(graph.declared(pin.use)))
