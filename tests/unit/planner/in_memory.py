"""A project, a registry and advisories that need no process and no network."""

import json
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import msgspec

from codegenie_node.managers.protocol import ReleaseAge
from codegenie_node.managers.registry import Registry, Release
from codegenie_node.planner.candidates import UpgradeCandidates
from codegenie_node.planner.graph import Graph
from codegenie_node.planner.picker import Picker
from codegenie_node.planner.policy import Policy
from codegenie_node.planner.remedies import Remedies
from codegenie_node.project.semver import satisfies, version_key
from codegenie_node.project.spec import split_name
from codegenie_node.settings import RECIPES
from codegenie_npm.upgrade import NpmEditor
from unit.memory import snapshot_of

DAY = 86_400
CUTOFF = 100 * DAY
TOO_NEW = {"published": CUTOFF + DAY}


def entries_of(packages):
    """`{"a/b@1.0.0": fields}` is b, at that version, inside a's `node_modules`."""
    entries = {}
    for text, fields in packages.items():
        path, _, version = text.rpartition("@")
        path = path.replace("/", "/node_modules/").replace("@types/node_modules/", "@types/")
        entries[f"node_modules/{path}"] = {"version": version, **fields}
    return entries


def needs(**ranges):
    return {"dependencies": ranges}


class MemoryRegistry(Registry):
    def __init__(self, published):
        self._known, self._archives = {}, {}
        for text in sorted(published, key=lambda text: version_key(split_name(text)[1])):
            name, version = split_name(text)
            fields = {"published": DAY} | published[text]
            self._archives[text] = frozenset(map(split_name, fields.pop("contents", ())))
            fields["manifest"] = msgspec.Raw(json.dumps(fields.get("manifest", {})).encode())
            self._known.setdefault(name, {})[version] = Release(name, version, **fields)

    def contents(self, release):
        return self._archives[str(release)]

    def fetch(self, names):
        for name in names:
            self._known.setdefault(name, {})


class MemoryAdvisories:
    def __init__(self, affected):
        self._affected = {advisory: split_name(text) for advisory, text in affected.items()}

    def affecting(self, package, version):
        return [
            SimpleNamespace(id=advisory, advisory=advisory, aliases=(), summary=advisory)
            for advisory, (name, range_) in self._affected.items()
            if name == package and satisfies(version, range_)
        ]


class Project:
    """An npm project. All that it has locked is published too."""

    def __init__(
        self, manifest, locked, published=(), advisories=(), recipes=RECIPES, files=(), editor=None
    ):
        self.entries = {"": manifest} | entries_of(locked)
        lockfile = {"lockfileVersion": 3, "packages": self.entries}
        files = {"package.json": manifest, "package-lock.json": lockfile, **dict(files)}
        own = {
            f"{key.rpartition('node_modules/')[2]}@{entry['version']}": {
                "dependencies": entry.get("dependencies", {}),
                "peers": entry.get("peerDependencies", {}),
            }
            for key, entry in self.entries.items()
            if "node_modules/" in key and "version" in entry
        }
        self.registry = MemoryRegistry(own | dict(published))
        self.graph = Graph(snapshot_of(files), editor or NpmEditor(), self.registry)
        store = MemoryAdvisories(dict(advisories))
        ages = [ReleaseAge(seconds=3 * DAY, setting="our setting")]
        self.policy = Policy(
            registry=self.registry, store=store, now=CUTOFF + 3 * DAY, ages=ages, node="20.0.0"
        )
        self.recipes = recipes

    def release(self, text):
        return self.registry.release(*split_name(text))

    def use(self, name, owner=""):
        uses = (use for uses in self.graph.uses.values() for use in uses)
        return next(use for use in uses if (use.owner, use.edge.name) == (owner, name))

    def picker(self, root, **options):
        defaults = {"nodes": ["20.0.0"], "leaving": (), "limits": {}, "apart": False}
        return Picker(
            graph=self.graph, policy=self.policy, root=self.release(root), **defaults | options
        )

    def candidates(self, text, fixed_version=None, rejected=()):
        name, version = split_name(text)
        findings = [
            SimpleNamespace(
                package=name, version=version, advisory=id_, fixed_version=fixed_version
            )
            for id_ in sorted(self.policy.advisories(name, version))
        ]
        return UpgradeCandidates(
            Remedies(self.graph, self.policy, self.recipes), findings, rejected
        )

    def upgrade(self, text):
        return next(iter(self.candidates(text)))

    def offers(self, text):
        return [f"{upgrade.recipe}: {upgrade}" for upgrade in self.candidates(text)]

    def tries(self, text, *failures):
        """What is offered in turn, while each is rejected with the next of these findings."""
        rejected = []
        for faults in (*failures, ()):
            left = (u for u in self.candidates(text, rejected=rejected) if u not in rejected)
            rejected += [replace(upgrade, faults=tuple(faults)) for upgrade in islice(left, 1)]
        return [f"{upgrade.recipe}: {upgrade}" for upgrade in rejected]

    def obstacle(self, text, fixed_version=None):
        candidates = self.candidates(text, fixed_version)
        assert list(candidates) == []
        return candidates.obstacle(candidates.findings[0])
