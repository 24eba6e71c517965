"""Why a finding stays: the chain that holds it back, and the smallest step that would free it."""

from collections.abc import Sequence
from dataclasses import replace

from codegenie import ScanFinding
from codegenie.ext import Obstacle
from codegenie_node.managers.registry import Release
from codegenie_node.planner.bundles import Bundle
from codegenie_node.planner.graph import Use
from codegenie_node.planner.remedies import Remedies, Remedy
from codegenie_node.planner.text_edits import range_of
from codegenie_node.project.semver import line_of, satisfies
from codegenie_node.settings import RECIPES

_ADVICE = {
    "too_new": "Run again later, or lower that setting.",
    "engines": "Move to a newer Node first.",
    "adds_vulnerability": "Wait for a release without either, or ignore this one with a reason.",
    "supply_chain": "Read that release. If it is sound, run again with --waive and that rule.",
    "peers": "Upgrade or replace that package first.",
}
_FOR_MALWARE = "It is malware: remove it, and change the secrets of each machine that installed it."


class Stuck:
    """A finding for which no upgrade is left."""

    def __init__(
        self,
        remedies: Remedies,
        keys: Sequence[str],
        finding: ScanFinding,
        refusal: Obstacle | None,
        awaits_backport: bool,
    ) -> None:
        self._remedies, self._keys, self._finding = remedies, keys, finding
        self._refusal, self._awaits_backport = refusal, awaits_backport
        self._graph, self._policy = remedies.graph, remedies.policy
        self._name, self._version = finding.package, finding.version
        self._goal = frozenset([finding.advisory])
        self._is_malware = self._policy.is_malware(self._name, self._version)
        self._with_any_recipe = Remedies(self._graph, self._policy, RECIPES)

    def obstacle(self) -> Obstacle:
        found = self._patched() or self._bundled() or self._unsealed()
        return replace(found, chain=found.chain or self._chain(self._keys[0]))

    def _patched(self) -> Obstacle | None:
        package = self._graph.packages[self._keys[0]]
        if patch := self._graph.patch_of(package):
            message = f"The project patches this version in {patch}. Port that by hand."
            return Obstacle("patched", message, self._name, f"Port the patch of {self._name}.")
        return None

    def _bundled(self) -> Obstacle | None:
        graph = self._graph
        for key in self._keys:
            uses = graph.uses[key]
            if graph.is_sealed(key):
                sealer = graph.sealer(key)
            elif uses and all(map(graph.is_bundled, uses)):
                sealer = uses[0].owner
            else:
                continue
            if sealer is None:
                return Obstacle("bundled", "It comes inside a package that nothing depends on.")
            parent = graph.packages[sealer]
            bundle = Bundle(graph, self._policy, sealer, key, self._goal)
            fix = next(bundle.freeing(self._policy.newer(parent.name, parent.version)), None)
            if fix:
                why, step = self._why_not(sealer, fix, bundle)
            else:
                why = "No release of that has a safe copy yet."
                step = f"Wait for a release of {parent.name} with a safe {self._name}."
            message = (
                f"It comes inside {parent.name}, so only a new release of that can replace it."
            )
            return Obstacle("bundled", f"{message} {why}", parent.name, step, self._chain(key))
        return None

    def _why_not(self, sealer: str, fix: Release, bundle: Bundle) -> tuple[str, str | None]:
        if objection := self._policy.objection_for(self._graph, [sealer], fix):
            return f"{fix} has a safe copy, but {objection.message}.", objection.step
        if bundle.adds_advisory(fix):
            step = f"Wait for a release of {fix.name} that adds no advisory."
            return f"{fix} has a safe copy, but brings in another advisory.", step
        remedy = self._with_any_recipe.move(sealer, [fix])
        step = _step(remedy) if remedy else f"Upgrade {fix.name} to {fix.version}."
        held = [
            u for u in self._graph.uses[sealer] if not self._graph.wanted(u).admits(fix.version)
        ]
        but = f", but {self._asks(held[0])}" if held else ""
        return f"{fix} has a safe copy{but}. {step}", step

    def _unsealed(self) -> Obstacle:
        policy = self._policy
        newer, earlier = (
            list(filter(self._is_fixed, releases(self._name, self._version)))
            for releases in (policy.newer, policy.earlier)
        )
        fixes = newer + earlier if self._is_malware else newer
        if not fixes:
            return self._without_a_fix(earlier)
        objections = [policy.objection_for(self._graph, self._keys, release) for release in fixes]
        lasting = (o for o in objections if o and o.reason != "adds_vulnerability")
        if all(objections) or self._awaits_backport:
            first = next(lasting, objections[0])
        else:
            first = self._refusal
        if first:
            advice = _FOR_MALWARE if self._is_malware else _ADVICE.get(first.reason, first.step)
            return replace(first, message=f"{first.message}. {advice or ''}".strip())
        if not self._graph.uses[self._keys[0]]:
            message = "Nothing depends on it. Write the lockfile again to drop it."
            return Obstacle("unused", message, self._name, "Write the lockfile again.")
        return self._out_of_range([r for r, o in zip(fixes, objections, strict=True) if not o])

    def _without_a_fix(self, earlier: Sequence[Release]) -> Obstacle:
        blocker, step = self._name, f"Replace {self._name}."
        uses = [use for key in self._keys for use in self._graph.uses[key]]
        if self._is_malware:
            message = f"No other release is safe. {_FOR_MALWARE}"
            return Obstacle("no_fixed_version", message, blocker, step)
        what, advice = "No newer release has a fix", "Replace the package"
        if self._finding.fixed_version:
            what = f"The registry lacks the fixed version, {self._finding.fixed_version}"
        safe = (r for r in earlier if not self._policy.advisories(self._name, r.version))
        if back := next((r for r in safe if line_of(r.version) == line_of(self._version)), None):
            advice, step = f"Go back to {back}, replace the package", f"Go back to {back}."
        elif uses and not any(use.direct for use in uses):
            parent = self._graph.packages[uses[0].owner].name
            advice, step = f"Replace {parent}, which needs it", f"Replace {parent}."
            blocker = parent
            if remedy := self._with_any_recipe.by_any_parent(uses[0], []):
                blocker, step = remedy.pins[0].release.name, _step(remedy)
                advice = f"{step.removesuffix('.')}, which does without it"
        message = f"{what}. {advice}, or ignore the advisory with a reason."
        return Obstacle("no_fixed_version", message, blocker, step)

    def _out_of_range(self, fixes: Sequence[Release]) -> Obstacle:
        graph, fix = self._graph, fixes[0]
        uses = [use for key in self._keys for use in graph.uses[key]]
        use = next(filter(lambda use: self._holds_back(use, fixes), uses), uses[0])
        owner = "the project" if use.direct else graph.packages[use.owner].name
        message = f"No recipe in fix.recipes can give {fix} to {owner}."
        chain = (*(() if use.direct else self._chain(use.owner)), f"{self._name}@{self._version}")
        blocker, step = self._name, f"Upgrade {self._name} to {fix.version}."
        if not graph.wanted(use).settings and not graph.wanted(use).admits(fix.version):
            message += f" {self._asks(use)}."
            if remedy := self._with_any_recipe.by_any_parent(use, fixes):
                blocker, step = remedy.pins[0].release.name, _step(remedy)
            elif objection := self._against_parent(use, fixes):
                message += f" {objection.message}."
                blocker, step = owner, objection.step or step
            else:
                blocker, step = owner, f"Replace {owner}, or ask its authors to take {fix}."
        return Obstacle("out_of_range", f"{message} {step}", blocker, step, chain)

    def _holds_back(self, use: Use, fixes: Sequence[Release]) -> bool:
        way = self._remedies.ways(use.target, fixes, self._goal).get(use)
        return way is not None and all(r.recipe not in self._remedies.recipes for r in way)

    def _against_parent(self, use: Use, fixes: Sequence[Release]) -> Obstacle | None:
        """About the first release of the dependent that takes a fix, or does without."""
        parent = self._graph.packages[use.owner]
        newer = self._policy.newer(parent.name, parent.version)
        for release in newer if parent.source == "registry" else ():
            spec = range_of((release.peers | release.needs).get(use.edge.name, "*"))
            if any(satisfies(fix.version, spec) for fix in fixes):
                if objection := self._policy.objection_for(self._graph, [use.owner], release):
                    return objection
                step = f"Upgrade {release.name} to {release.version}."
                return Obstacle("out_of_range", f"{release} no longer holds it back", None, step)
        return None

    def _asks(self, use: Use) -> str:
        who = "the project" if use.direct else self._graph.packages[use.owner]
        return f"{who} asks for {use.edge.name}@{self._graph.wanted(use).spec}"

    def _is_fixed(self, release: Release) -> bool:
        return not self._goal & self._policy.advisories(self._name, release.version)

    def _chain(self, key: str) -> tuple[str, ...]:
        packages = (self._graph.packages[link] for link in self._graph.chain(key))
        return tuple(str(package).removesuffix("@") for package in packages)


def _step(remedy: Remedy) -> str:
    moves = dict.fromkeys(f"{pin.release.name} to {pin.release.version}" for pin in remedy.pins)
    return f"Upgrade {' and '.join(moves)}."
