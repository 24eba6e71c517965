"""A project in memory, with a planner and a gate that do as a test says.

Each file is a package, and holds its version, or nothing once it has left. Version 1 of each has
the advisory `A-<package>`.
"""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest

from codegenie import Finding, ScanFinding, ScanResult, SignalResult, TrustSignal, VerifyResult
from codegenie.fix import stages
from codegenie.fix.branch import Branch
from codegenie.fix.draft import Drafter
from codegenie.fix.gates import Gates
from codegenie.fix.loop import Loop
from codegenie.gate.narrow import as_narrow, faults_of
from codegenie.plugins.hooks import Planner
from codegenie.plugins.inventory import Component
from codegenie.plugins.loading import installed_plugins
from codegenie.plugins.upgrades import Cleanup, Move, Obstacle, Plan, Refused, Upgrade
from codegenie.scan.findings import ScanFilter
from codegenie.scan.graph import Graph
from codegenie.trust import TrustScorer

_ids = count()
_commits = {}


@dataclass(eq=False)
class Commit:
    files: dict
    message: str = ""
    parent: "Commit | None" = None
    commit: str = field(default_factory=lambda: f"commit-{next(_ids)}")

    def __post_init__(self):
        _commits[self.commit] = self

    def at(self, commit):
        return _commits[commit]

    def ancestors(self, most):
        return [self.parent.commit]

    def repository_path(self, path):
        return path

    @property
    def history(self):
        """What each commit up to this one has moved, the oldest first."""
        return [*self.parent.history, self.moved] if self.parent else []

    @property
    def tree_id(self):
        return str(sorted(self.files.items()))

    @property
    def moved(self):
        """Such as "a2 b3": each file that is not at version 1."""
        return " ".join(name + text for name, text in sorted(self.files.items()) if text != "1")


class World(Planner):
    recipes = ("minor", "major")
    outside_reasons = ("offline", "timeout", "flaky")
    environment = ""

    def __init__(self, packages):
        self.base = Commit(dict.fromkeys(packages, "1"))
        self.releases = {name: ["2"] for name in packages}
        self.advisories = {f"{name}1": [f"A-{name}"] for name in packages}
        self.majors, self.refused, self.broken = set(), set(), set()
        self.side_effects = {}
        """For a release, the files that it also writes."""
        self.spares = {}
        """For a release, an advisory that its upgrade does not set out to remove."""
        self.names_culprit = False
        self.misleads = []
        """The releases that every failure points at."""
        self.traces = {}
        """For a package, the one that its faults are traced to, if that is in the draft."""
        self.alike = {}
        """For a release, its likeness."""
        self.kind = "tests"
        self.scripted = []
        """Signals for the next gate runs, whatever they judge."""
        self.doubts = {}
        """For a release, why the gate gives no verdict on it."""
        self.ill_typed, self.only_whole = set(), set()
        """Releases that fail an earlier signal, and those whose fault no narrow run shows."""
        self.words, self.severities = {}, {}
        """For a package, its evidence and its advisories' severity."""
        self.needless = None
        """The files of the cleanup."""
        self.applied, self.gated, self.rechecked, self.published = [], [], [], []

    def edit(self, base, files, message):
        return Commit(base.files | files, message, base)

    def recommit(self, base, content, message):
        return Commit(content.files, message, base)

    def paragraphs_of(self, snapshot):
        return snapshot.message.split("\n\n")

    def evidence(self, upgrade, signals):
        return self.words.get(upgrade.package, "exercised")

    def cleanup(self, snapshot):
        if self.needless and not self.needless.items() <= snapshot.files.items():
            return Cleanup(self.needless, ("One goes.",))
        return None

    def scan(self, snapshot):
        findings = tuple(
            ScanFinding(
                package=name,
                version=version,
                advisory=advisory,
                severity=self.severities.get(name, "high"),
                summary=f"A flaw in {name}",
                ecosystem="toy",
                **dict.fromkeys(["aliases", "via"], ()),
                **dict.fromkeys(["workspace", "path"], ""),
                **dict.fromkeys(["fixed_version", "line", "production", "bundled"]),
            )
            for name, version in sorted(snapshot.files.items())
            for advisory in self.advisories.get(name + version, ())
        )
        empty = dict.fromkeys(["ignored", "unscanned", "notes"], ())
        there = {name: Component(name=name, version=v) for name, v in snapshot.files.items() if v}
        graphs = (Graph("toy", None, "", there, frozenset()),)
        return ScanResult(
            findings=findings, filtered=0, scanned=0, advisories=None, graphs=graphs, **empty
        )

    def plan(self, snapshot, findings, rejected):
        upgrades, obstacles = {}, {}
        for finding in findings:
            name, old = finding.package, finding.version
            options = (
                Upgrade(
                    package=name,
                    version=old,
                    recipe="major" if name + new in self.majors else "minor",
                    moves=(Move(name, old, new),),
                    likeness=self.alike.get(name + new, ""),
                    advisories=tuple(
                        a for a in self.advisories[name + old] if a != self.spares.get(name + new)
                    ),
                )
                for new in self.releases[name]
                if new > old
            )
            if upgrade := next((option for option in options if option not in rejected), None):
                upgrades[name] = upgrade
            else:
                obstacles[finding] = Obstacle("no_fixed_version", "None is left.")
        return Plan(list(upgrades.values()), obstacles)

    def apply(self, snapshot, upgrades):
        files = {upgrade.package: upgrade.moves[0].new for upgrade in upgrades}
        self.applied.append(Commit(files).moved)
        for release in self.applied[-1].split():
            if release in self.refused:
                raise Refused("unresolvable", "it conflicts", release)
            files |= self.side_effects.get(release, {})
        return files

    def suspects(self, snapshot, upgrades, findings):
        said = " ".join(finding.message for finding in findings).split() * self.names_culprit
        said = self.misleads or said
        return [upgrade for upgrade in upgrades if upgrade.package + upgrade.moves[0].new in said]

    def culprits(self, snapshot, upgrades, findings):
        found = {
            upgrade: [
                f for f in findings if f.path and self.traces.get(f.path[0]) == upgrade.package
            ]
            for upgrade in upgrades
        }
        return {upgrade: own for upgrade, own in found.items() if own}

    def run_gate(self, snapshot, failure):
        (self.rechecked if failure else self.gated).append(snapshot.moved)
        releases = {name + version for name, version in snapshot.files.items()}
        broken = self.broken - self.only_whole if failure else self.broken
        faults = {"build": self.ill_typed, self.kind: set() if "mend" in snapshot.files else broken}
        signals = {}
        for kind in faults_of(failure) if failure else faults:
            signals[kind] = _signal(sorted(releases & faults[kind]))
            if not signals[kind].passed:
                break
        else:
            for release in releases & self.doubts.keys():
                signals[self.kind] = TrustSignal.degraded(self.doubts[release], "it hung")
        if self.scripted:
            signals = {self.kind: self.scripted.pop(0)}
        verdict = TrustScorer().score({"tests": signals[list(signals)[-1]]}).verdict
        result = VerifyResult(
            verdict=verdict,
            confidence="low" if verdict == "inconclusive" else "high",
            head=snapshot.commit,
            signals=tuple(SignalResult(kind, signal, 0) for kind, signal in signals.items()),
            duration_s=10,
            logs=Path(),
            settings={},
            **dict.fromkeys(["base", "scope", "jail"], ""),
            **dict.fromkeys(["waived", "notes"], ()),
        )
        return as_narrow(result) if failure else result

    def publish(self, snapshot):
        self.published.append(snapshot.moved)
        self.tip = snapshot

    def drafter(self, **only):
        return Drafter("toy", self, self, self.scan, ScanFilter(**only), lambda _: None)

    def loop(self, best_effort=False, **more):
        gates = Gates(
            base=self.base,
            run=self.run_gate,
            outside_reasons=self.outside_reasons,
            best_effort=best_effort,
        )
        return Loop(
            repository=self,
            gates=gates,
            branch=Branch.at(self.base),
            drafters={"toy": self.drafter()},
            scan=self.scan,
            scan_tree=self.scan,
            publish=self.publish,
            **more,
        )

    def run(self, repairer=None, apart=(), **more):
        loop = self.loop(**more)
        stages.run(loop, repairer, apart)
        return loop


def _signal(faults):
    """Each release of a package fails in the same way, at a place of that package's own."""
    findings = [Finding("fault", f"{f[0]} {f[1:]}.0.0", path=f"{f[0]}.js", line=1) for f in faults]
    return TrustSignal(not faults, findings=findings, summary=" ".join(faults))


@pytest.fixture(autouse=True)
def _one_core(monkeypatch):
    """What is done on a spare core would show in what the world has seen."""
    monkeypatch.setenv("CODEGENIE_CORES", "1")


@pytest.fixture
def world_of():
    installed_plugins()  # they say which kinds of signal are proof
    return World
