"""A plugin for pinned requirements.txt files, with a fixed list of releases.

Its proof is a stand-in: `uses.txt` lists `package.function`s, and some releases lack a function.
"""

from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from codegenie import Finding, Job, Plugin, TrustSignal, register_signal_kind
from codegenie.ext import (
    Dependency,
    Ecosystem,
    Evidence,
    EvidenceSource,
    Inventory,
    InventoryReader,
    Lazy,
    Move,
    Obstacle,
    Plan,
    Planner,
    ProjectFinder,
    SettingFlag,
    Upgrade,
    Upgrader,
    vulnerability_delta,
)

FILE = "requirements.txt"
RELEASES = {
    "post": ["1.0", "1.0.post1", "1.0.post2", "1.1"],
    "epoch": ["2024.1", "2025.1", "1!0.5"],
    "twin": ["1.0.0", "1.0.1", "2.0.0"],
}
REMOVED = {("twin", "1.0.1"): "twin.old", ("twin", "2.0.0"): "twin.old"}


@dataclass(frozen=True)
class Options:
    proof: str = "read"


def parse_version(text):
    try:
        return Version(text)
    except InvalidVersion:
        return None


def pins(snapshot):
    return dict(line.split("==") for line in snapshot.text(FILE).split())


class Requirements(InventoryReader):
    ecosystem = Ecosystem("PyPI", parse_version)

    def read(self, snapshot):
        return Inventory(
            tuple(
                Dependency(package=name, version=version, path=FILE, line=line)
                for line, (name, version) in enumerate(pins(snapshot).items(), 1)
            )
        )


class Nested(ProjectFinder):
    def folders(self, snapshot):
        return [path.removesuffix(FILE) for path in snapshot.paths if path.endswith(f"/{FILE}")]


class Pins(Planner):
    recipes = ("repin", "leap")
    environment = "toy"

    def __init__(self, store):
        self.store = store

    def plan(self, snapshot, findings, rejected):
        upgrades, obstacles = {}, {}
        for finding in findings:
            assert finding.ecosystem == "PyPI"
            options = self.options(finding.package, finding.version)
            if upgrade := next((option for option in options if option not in rejected), None):
                upgrades[upgrade.subject] = upgrade
            else:
                obstacles[finding] = Obstacle("no_fixed_version", "No release is left.")
        return Plan(list(upgrades.values()), obstacles)

    def options(self, name, old):
        for new in RELEASES.get(name, ()):
            if Version(new) > Version(old) and not self.store.affecting(name, new):
                yield Upgrade(
                    package=name,
                    version=old,
                    recipe="repin" if Version(new).major == Version(old).major else "leap",
                    moves=(Move(name, old, new),),
                    advisories=tuple(advisory.id for advisory in self.store.affecting(name, old)),
                )

    def apply(self, snapshot, upgrades):
        wanted = pins(snapshot) | {upgrade.package: upgrade.moves[0].new for upgrade in upgrades}
        return {FILE: "".join(f"{name}=={version}\n" for name, version in wanted.items()).encode()}

    def suspects(self, snapshot, upgrades, findings):
        said = " ".join(finding.message for finding in findings)
        return [upgrade for upgrade in upgrades if upgrade.package in said]


class PinUpgrader(Upgrader):
    def planner(self, repository, context, store):
        return Pins(store)


class Changelogs(EvidenceSource):
    rules = "Edit only {uses.txt}."

    def gather(self, context, upgraded, moves):
        return [Evidence(package=move.package, changelog="old is now new") for move in moves]

    def protection(self, snapshot):
        return lambda path: None if path == "uses.txt" else "not source"


@register_signal_kind("pypi_delta", order=20)
def delta(context):
    return vulnerability_delta(context, Requirements(), "new-pypi-vulnerability")


@register_signal_kind("toy_uses", proof=True)
def uses(context):
    if context.settings[Options].proof == "run":
        context.jail.run(Job(argv=["python", "-V"], root=context.scratch))
    removed = {REMOVED.get(release) for release in pins(context.head).items()}
    used = (context.head.text_or_none("uses.txt") or "").split()
    findings = [Finding("gone", name, "uses.txt", 1) for name in used if name in removed]
    return TrustSignal(not findings, findings=findings, summary=f"{len(findings)} gone")


def toy(*provides):
    return Plugin(
        scope="vulnerability-remediation--python--pip",
        detect=lambda snapshot: FILE in snapshot,
        settings={"toy": Options},
        flags=[SettingFlag("--toy-proof", "toy.proof", ["read", "run"], "How to prove it.")],
        provides=[Requirements(), Nested(), *provides],
        needs_jail=False,
    )


UPGRADER = Lazy(Upgrader, "toy_python:PinUpgrader")
plugin = toy(UPGRADER, Changelogs())
without_upgrader = toy()
without_evidence = toy(UPGRADER)
with_missing_upgrader = toy(Lazy(Upgrader, "no_such_module:Upgrader"))
