"""The planner for Node projects."""

import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path
from pkgutil import resolve_name

from codegenie import CodegenieError, Finding, ScanFinding, Snapshot, TrustSignal, ext
from codegenie_node.impact.scout import scout
from codegenie_node.managers.download import Download
from codegenie_node.managers.inputs import skeleton_files, write_skeleton
from codegenie_node.managers.protocol import ReleaseAge, lacks_lockfile, manager_of, other_lockfiles
from codegenie_node.managers.registry import Registry, Release
from codegenie_node.managers.resolution import with_lockfile
from codegenie_node.managers.skeleton import download
from codegenie_node.managers.toolchain import StepFailed
from codegenie_node.planner.batch import next_batch
from codegenie_node.planner.blame import Blame, footprint
from codegenie_node.planner.candidates import UpgradeCandidates
from codegenie_node.planner.doubts import Doubts
from codegenie_node.planner.editor import LockEditor, Relock, refusal
from codegenie_node.planner.evidence import evidence_for
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.lock_format import Setting
from codegenie_node.planner.needless import Needless, Removal
from codegenie_node.planner.picker import Need, Picker, closures, pickers_for
from codegenie_node.planner.policy import Policy
from codegenie_node.planner.ranges_only import RangeCandidates, recipes_without_lockfile
from codegenie_node.planner.remedies import Pin, Remedies, Remedy, remedy_of
from codegenie_node.planner.side_effects import (
    refuse_any_move,
    refuse_peer_conflicts,
    refuse_side_effects,
)
from codegenie_node.planner.text_edits import with_settings, without_settings
from codegenie_node.project.scripts import scripts_for
from codegenie_node.project.semver import version_key
from codegenie_node.runtime.node import tools_of
from codegenie_node.runtime.services.running import prepare_services
from codegenie_node.runtime.unlocked import unresolved
from codegenie_node.settings import RECIPES, FixSettings, InstallSettings, TestsSettings

_DAY_S = 86_400
_KEPT_GRAPHS = 4


class NodeUpgrader(ext.Upgrader):
    def planner(
        self, repository: ext.Repository, context: ext.RunContext, store: ext.AdvisoryStore
    ) -> ext.Planner:
        return NodePlanner(repository, context, store)


class NodePlanner(ext.Planner):
    recipes = RECIPES
    scouts = (ext.Scout("upgrade", after="typecheck.typescript", check=scout),)
    fetch_needs = ("lockfile_policy", "supply_chain")
    outside_reasons = (
        "registry_unreachable",
        "no_tool",
        "timeout",
        "crashed",
        "flaky",
        "out_of_memory",
    )

    def __init__(
        self, repository: ext.Repository, context: ext.RunContext, store: ext.AdvisoryStore
    ) -> None:
        self._repository, self._context, self._store = repository, context, store
        self._editor: LockEditor = resolve_name(manager_of(context.base).editor)()
        self._settings = context.settings[FixSettings]
        self._tools = context.shared(tools_of)
        self._registry = Registry(self._tools)
        self._graphs: dict[str, Graph] = {}
        self._unlocked = lacks_lockfile(context.base)

    @property
    def environment(self) -> str:
        node = self._tools.node
        return f"node {node.version} {node.platform}, npm {node.npm_version}"

    @cached_property
    def _policy(self) -> Policy:
        days = self._settings.min_release_age_days
        ours = ReleaseAge(seconds=days * _DAY_S, setting="fix.min_release_age_days")
        theirs = manager_of(self._tools.base).release_age(self._tools)
        compilers = self._graph(self._tools.base).versions("typescript")
        return Policy(
            registry=self._registry,
            store=self._store,
            now=time.time(),
            ages=[theirs, ours] if theirs else [ours],
            node=self._tools.node.version,
            typescript=max(compilers, key=version_key, default=None),
        )

    def plan(
        self, snapshot: Snapshot, findings: Sequence[ScanFinding], rejected: Collection[ext.Upgrade]
    ) -> ext.Plan:
        graph = self._graph(snapshot)
        groups = [list(group) for _, group in groupby(findings, lambda f: (f.package, f.version))]
        kind, recipes = UpgradeCandidates, self._settings.recipes
        if self._unlocked:
            kind, recipes = RangeCandidates, recipes_without_lockfile(graph, recipes)
        policy, doubts = self._policy, Doubts(graph, self._policy, rejected)

        def choose(group: list[ScanFinding]) -> ext.Upgrade | dict[ScanFinding, ext.Obstacle]:
            candidates = kind(Remedies(graph, policy, recipes), group, rejected)
            needs_owners = not self._editor.records_ranges or graph.hides_bundles
            owners = graph.owners(candidates.keys) if needs_owners else ()
            self._registry.fetch([candidates.name, *owners])
            return doubts.best(candidates) or {f: candidates.obstacle(f) for f in group}

        with self._registry.connected():
            choices = self._registry.together(choose, groups)
        upgrades = [choice for choice in choices if isinstance(choice, ext.Upgrade)]
        obstacles = {f: why for c in choices if isinstance(c, dict) for f, why in c.items()}
        return ext.Plan(next_batch(graph, upgrades), obstacles)

    def apply(
        self, snapshot: Snapshot, upgrades: Sequence[ext.Upgrade]
    ) -> Mapping[str, bytes | None]:
        with self._registry.connected():
            return self._applied(self._graph(snapshot), upgrades)

    def _applied(self, graph: Graph, upgrades: Sequence[ext.Upgrade]) -> dict[str, bytes | None]:
        leaving = {upgrade.subject for upgrade in upgrades}
        pins: dict[Pin, Picker] = {}
        for upgrade in upgrades:
            pins |= pickers_for(remedy_of(upgrade), graph, self._policy, leaving)
        picks = closures(pins.values(), self._registry)
        for upgrade in upgrades:
            remedy = remedy_of(upgrade)
            own = {pin: picks[pins[pin]].values() for pin in remedy.pins}
            remedy.footprint.clear()
            remedy.footprint.update(footprint(graph, own))
        settings = (setting for pin in pins for setting in self._settings_for(graph, pin))
        return self._relocked(graph, with_settings(graph.snapshot, settings), pins, picks)

    def fetch(self, snapshot: Snapshot) -> None:
        context = self._context
        tests = context.settings[TestsSettings]
        with suppress(StepFailed):  # the gate reports it
            if tests.enabled and context.jail.has_loopback and scripts_for(snapshot, "test"):
                prepare_services(context)
        with suppress(StepFailed):
            download(snapshot, self._tools, context.settings[InstallSettings])

    def cleanup(self, snapshot: Snapshot) -> ext.Cleanup | None:
        # Overrides also bear on the other lockfiles, which are not written again.
        if not list(self._editor.forced(snapshot)) or other_lockfiles(snapshot):
            return None
        graph = self._graph(snapshot)
        found = Needless(graph, self._editor, self._policy).removals()
        gone = [removal for removal in found if removal.new is None]
        attempts = [found, gone, gone[: len(gone) // 2], gone[len(gone) // 2 :]]
        for removals in dict.fromkeys(tuple(attempt) for attempt in attempts if attempt):
            with suppress(ext.Refused):
                files = self._without(graph, removals)
                return ext.Cleanup(files, tuple(removal.note for removal in removals))
        return None

    def suspects(
        self, snapshot: Snapshot, upgrades: Sequence[ext.Upgrade], findings: Sequence[Finding]
    ) -> Sequence[ext.Upgrade]:
        return self._blame(snapshot, upgrades).suspects(findings)

    def culprits(
        self, snapshot: Snapshot, upgrades: Sequence[ext.Upgrade], findings: Sequence[Finding]
    ) -> Mapping[ext.Upgrade, Sequence[Finding]]:
        return self._blame(snapshot, upgrades).culprits(findings)

    def _blame(self, snapshot: Snapshot, upgrades: Sequence[ext.Upgrade]) -> Blame:
        def graph() -> Graph | None:
            with suppress(ext.Refused):
                return self._graph(snapshot)
            return None

        footprints = {
            u: {u.package, *(move.package for move in u.moves), *remedy_of(u).footprint}
            for u in upgrades
        }
        return Blame(snapshot, footprints, graph)

    def learn(self, signals: Mapping[str, TrustSignal]) -> bool:
        signal = signals.get("supply_chain")
        if signal is None or signal.status != "failed":
            return False
        return self._policy.suspects.learn(signal, self._graph(self._tools.base))

    def evidence(self, upgrade: ext.Upgrade, signals: Mapping[str, TrustSignal]) -> str | None:
        return evidence_for(upgrade, signals["upgrade"]) if "upgrade" in signals else None

    def _without(self, graph: Graph, removals: Sequence[Removal]) -> dict[str, bytes | None]:
        snapshot = graph.snapshot
        files = with_settings(snapshot, filter(None, (removal.new for removal in removals)))
        files |= without_settings(self._edit(snapshot, files), (r.old for r in removals))
        held = Remedy("lockfile", tuple(pin for removal in removals for pin in removal.pins))
        pins = pickers_for(held, graph, self._policy, ())
        changed = self._relocked(graph, files, pins, {picker: {} for picker in pins.values()})
        refuse_any_move(graph, self._graph(self._repository.edit(snapshot, changed, "Draft")))
        return changed

    def _relocked(
        self,
        graph: Graph,
        files: Mapping[str, bytes],
        pins: Mapping[Pin, Picker],
        picks: Mapping[Picker, Mapping[Need, Release]],
    ) -> dict[str, bytes | None]:
        """`files`, with the lockfile that follows from them and from the pins. Raises Refused."""
        edited = self._edit(graph.snapshot, files)
        if self._unlocked:
            refuse_peer_conflicts(graph, self._graph(edited))
            return dict(files)
        job = Relock(
            graph=graph,
            edited=edited,
            pins=pins,
            picks=picks,
            skeleton=lambda changes: self._skeleton(self._edit(edited, changes)),
            cutoff=self._policy.cutoff,
        )
        try:
            lockfile = self._editor.relock(job)
            files = {**files, graph.lockfile.path: lockfile}
            after = self._graph(self._edit(graph.snapshot, files))
            refuse_side_effects(graph, after, self._policy)
            return {**files, **self._editor.derived_files(job, lockfile)}
        except StepFailed as failure:
            raise CodegenieError(f"{failure.summary}.", failure.output) from None

    def _graph(self, snapshot: Snapshot) -> Graph:
        """Raises Refused for a draft whose ranges the manager can't resolve."""
        graph = self._graphs.pop(snapshot.tree_id, None) or self._read_graph(snapshot)
        self._graphs = dict([*self._graphs.items(), (snapshot.tree_id, graph)][-_KEPT_GRAPHS:])
        return graph

    def _read_graph(self, snapshot: Snapshot) -> Graph:
        try:
            return Graph(with_lockfile(snapshot, self._tools), self._editor, self._registry)
        except StepFailed as failure:
            if not failure.patch_may_be_at_fault:
                raise unresolved(snapshot, failure) from None
            raise refusal(manager_of(snapshot), failure.output) from None

    def _settings_for(self, graph: Graph, pin: Pin) -> Iterator[Setting]:
        if pin.override:
            yield self._editor.override(graph, pin.use, pin.spec(graph.wanted(pin.use).spec))
        for setting, spec in pin.new_ranges(graph):
            yield Setting(setting.path, setting.keys, spec)

    def _edit(self, snapshot: Snapshot, files: Mapping[str, bytes]) -> Snapshot:
        return self._repository.edit(snapshot, files, "Draft") if files else snapshot

    def _skeleton(self, snapshot: Snapshot) -> Download:
        manager = manager_of(snapshot)
        root = Path(tempfile.mkdtemp(dir=self._tools.scratch, prefix="skeleton-"))
        files = skeleton_files(snapshot, manager)
        toolchain = manager.toolchain(snapshot, self._tools)
        return write_skeleton(snapshot, files, root, toolchain, self._tools)
