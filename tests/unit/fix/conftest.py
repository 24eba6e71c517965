"""A project in memory, with a planner and a gate that do as a test says.

Each file is a package, and holds its version. Version 1 of each has the advisory `A-<package>`.
"""

from dataclasses import dataclass, field
from itertools import count

import pytest

from codegenie import Finding, ScanFinding, ScanResult, SignalResult, TrustSignal, VerifyResult
from codegenie.fix.draft import Drafter
from codegenie.fix.loop import Loop
from codegenie.plugins.hooks import Planner
from codegenie.plugins.loading import installed_plugins
from codegenie.plugins.upgrades import Move, Obstacle, Plan, Refused, Upgrade
from codegenie.scan.findings import ScanFilter
from codegenie.trust import TrustScorer

_ids = count()


@dataclass(eq=False)
class Commit:
    files: dict
    message: str = ""
    parent: "Commit | None" = None
    commit: str = field(default_factory=lambda: f"commit-{next(_ids)}")

    @property
    def tree_id(self):
        return str(sorted(self.files.items()))

    @property
    def moved(self):
        """Such as "a2 b3": each file that is not at version 1."""
        return " ".join(name + text for name, text in sorted(self.files.items()) if text != "1")


class World(Planner):
    recipes = ("minor", "major")
    outside_reasons = ("offline",)
    environment = ""

    def __init__(self, packages):
        self.base = Commit(dict.fromkeys(packages, "1"))
        self.releases = {name: ["2"] for name in packages}
        self.advisories = {f"{name}1": [f"A-{name}"] for name in packages}
        self.majors, self.refused, self.broken = set(), set(), set()
        self.side_effects = {}
        """For a release, the files that it also writes."""
        self.names_culprit = False
        self.kind = "tests"
        self.scripted = []
        """Signals for the next gate runs, whatever they judge."""
        self.applied, self.gated, self.published = [], [], []

    def edit(self, base, files, message):
        return Commit(base.files | files, message, base)

    def scan(self, snapshot):
        findings = tuple(
            ScanFinding(
                package=name,
                version=version,
                advisory=advisory,
                severity="high",
                ecosystem="toy",
                **dict.fromkeys(["aliases", "via"], ()),
                **dict.fromkeys(["summary", "workspace", "path"], ""),
                **dict.fromkeys(["fixed_version", "line", "production", "bundled"]),
            )
            for name, version in sorted(snapshot.files.items())
            for advisory in self.advisories.get(name + version, ())
        )
        empty = dict.fromkeys(["ignored", "unscanned", "notes"], ())
        return ScanResult(findings=findings, filtered=0, scanned=0, advisories=None, **empty)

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
                    advisories=tuple(self.advisories[name + old]),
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
        return [upgrade for upgrade in upgrades if upgrade.package + upgrade.moves[0].new in said]

    def run_gate(self, snapshot):
        self.gated.append(snapshot.moved)
        releases = {name + version for name, version in snapshot.files.items()}
        faults = [] if "mend" in snapshot.files else sorted(releases & self.broken)
        findings = [Finding("fault", release) for release in faults]
        signal = TrustSignal(not faults, findings=findings, summary=" ".join(faults))
        signal = self.scripted.pop(0) if self.scripted else signal
        return VerifyResult(
            verdict=TrustScorer().score({"tests": signal}).verdict,
            head=snapshot.commit,
            signals=(SignalResult(self.kind, signal, 0),),
            **dict.fromkeys(["base", "scope", "jail", "logs", "settings", "duration_s"]),
            **dict.fromkeys(["waived", "notes"], ()),
        )

    def publish(self, snapshot):
        self.published.append(snapshot.moved)
        return snapshot

    def drafter(self, **only):
        return Drafter("toy", self, self, self.scan, ScanFilter(**only), lambda _: None)

    def loop(self):
        return Loop(
            base=self.base,
            current=self.base,
            drafters={"toy": self.drafter()},
            scan=self.scan,
            scan_tree=self.scan,
            run_gate=self.run_gate,
            publish=self.publish,
        )

    def run(self, repairer=None):
        loop = self.loop()
        loop.run(repairer)
        return loop


@pytest.fixture
def world_of():
    installed_plugins()  # they say which kinds of signal are proof
    return World
