"""Writing a plan into bun.lock.

Each new release goes where its dependent finds it. Bun then hoists the tree and prints it, and has
nothing left to choose.
"""

import heapq
import json
import re
from typing import Any

from codegenie.ext import Refused
from codegenie_bun import overrides
from codegenie_bun.document import TEXT, entries_in, read_data
from codegenie_bun.download import run
from codegenie_bun.lockfile import below, look_up, place_of
from codegenie_node import ext

Entry = list[Any]
"""A value of `packages`. Its first item, the name and the version, is its identity."""
_ADDRESS = re.compile(r'^(\["[^"]*", )"[^"]*"')
_MAX_KEY = 4096


def relock(job: ext.Relock) -> bytes:
    original = job.edited.text(TEXT)
    data = read_data(original, TEXT)
    tree = _Tree(job, data)
    data["packages"] = tree.arrange()
    _record_ranges(job, data)
    download = job.skeleton({TEXT: json.dumps(data, indent=2).encode()})
    job.check(run(download, "--lockfile-only"))
    printed = (download.project / TEXT).read_text(encoding="utf-8")
    return ext.as_original(job.edited.read(TEXT), _like(original, printed, tree.entries))


class _Tree:
    def __init__(self, job: ext.Relock, data: dict[str, Any]) -> None:
        self._job, self._workspaces = job, data["workspaces"]
        self._tree: dict[str, Entry] = dict(data["packages"])
        self.entries = {entry[0]: entry for entry in self._tree.values()}
        graph = job.graph
        self._wants = {
            self._tree[key][0]: self._locked(package.dependencies)
            for key, package in graph.packages.items()
        }
        """What each identity must find, by name. A peer takes whatever is beside it."""
        self._direct = {f: self._locked(edges) for f, edges in graph.lockfile.importers.items()}
        self._bundles: dict[str, list[str]] = {}
        self._peers: dict[str, list[tuple[ext.Need, ext.Picker]]] = {}

    def arrange(self) -> dict[str, Entry]:
        before = dict(self._tree)
        for pin, picker in self._job.pins.items():
            use, identity = pin.use, self._add(pin.release, picker)
            if use.direct or use.edge.kind != "peer":
                wants = self._direct[use.owner] if use.direct else self._wants[before[use.owner][0]]
                wants[use.edge.name] = identity
            self._tree[use.target] = self.entries[identity]
        for folder in sorted(self._direct):
            place = place_of(folder, self._workspaces[folder].get("name", ""))
            self._supply(place, self._direct[folder], [])
        # Bun refuses an entry that lacks a dependency, even one that it is about to drop.
        pending, done = sorted(self._tree), set()
        while pending:
            place = heapq.heappop(pending)  # each before those below it
            if (place, identity := self._tree[place][0]) not in done:
                done.add((place, identity))
                wants = self._wants[identity] | self._missing_peers(identity, place)
                for key in self._supply(place, wants, self._bundles.get(identity, [])):
                    heapq.heappush(pending, key)
        return self._tree

    def _supply(self, place: str, wants: dict[str, str], bundled: list[str]) -> list[str]:
        """Give the package at `place` a copy of its own of all that it would not find."""
        if len(place) > _MAX_KEY:
            raise Refused("unresolvable", "the new releases need each other in an endless circle")
        keys = []
        for name, identity in wants.items():
            key = look_up(name, place, self._tree)
            if key is None or self._tree[key][0] != identity or name in bundled:
                key = below(place, name)
                self._tree[key] = _flagged(self.entries[identity], bundled=name in bundled)
            keys.append(key)
        return keys

    def _locked(self, edges: tuple[ext.Edge, ...]) -> dict[str, str]:
        return {e.name: self._tree[e.target][0] for e in edges if e.target and e.kind != "peer"}

    def _missing_peers(self, identity: str, place: str) -> dict[str, str]:
        return {
            need.name: chosen
            for need, picker in self._peers.get(identity, [])
            if not look_up(need.name, place, self._tree) and (chosen := self._choose(need, picker))
        }

    def _add(self, release: ext.Release, picker: ext.Picker) -> str:
        identity, graph = str(release), self._job.graph
        if identity in self.entries:
            return identity
        details = _details(release)
        address = ext.address_of(release, graph) or ""
        self.entries[identity] = [identity, address, details, release.integrity or ""]
        self._bundles[identity] = release.bundled
        self._peers[identity] = [
            (ext.Need(release, name, spec), picker)
            for name, spec in release.peers.items()
            if name not in details["optionalPeers"]
        ]
        # A git or tarball source that the old release had too stays as it is locked.
        wants = self._wants[identity] = {
            name: target
            for key in graph.copies[release.name]
            for name, target in self._wants[str(graph.packages[key])].items()
            if not ext.parse_spec(release.needs.get(name, "*")).from_registry
        }
        inside = (ext.Need(release, n, s) for n, s in release.needs.items() if n in release.bundled)
        for need in (*picker.needs(release), *inside):
            if chosen := self._choose(need, picker):
                wants[need.name] = chosen
        return identity

    def _choose(self, need: ext.Need, picker: ext.Picker) -> str | None:
        picked = self._job.picks[picker].get(need)
        if not picked and (version := picker.locked(need)):
            return f"{need.package}@{version}"
        release = picked or picker.pick(need)
        return self._add(release, picker) if release else None


def _details(release: ext.Release) -> dict[str, Any]:
    fields = release.fields
    meta = ext.table(fields, "peerDependenciesMeta")
    return {
        "dependencies": release.required,
        "optionalDependencies": release.optional,
        "peerDependencies": {n: s for n, s in release.peers.items() if n not in release.needs},
        "optionalPeers": [name for name in release.peers if ext.table(meta, name).get("optional")],
        **{k: fields[k] for k in ("os", "cpu", "libc", "bin", "hasInstallScript") if k in fields},
    }


def _flagged(entry: Entry, *, bundled: bool) -> Entry:
    return [item | {"bundled": bundled} if isinstance(item, dict) else item for item in entry]


def _record_ranges(job: ext.Relock, data: dict[str, Any]) -> None:
    """Bun would resolve anew wherever a manifest differs from its record."""
    manifests = ext.manifests(job.edited)
    for manifest in manifests:
        for section in ext.SECTIONS:
            recorded = ext.table(data, "workspaces", manifest.folder, section)
            before = job.graph.manifests[manifest.folder].strings(section)
            for name, spec in manifest.strings(section).items():
                if name in recorded and spec != before.get(name):
                    recorded[name] = spec
    for catalog, listed in (("", data.get("catalog", {})), *ext.table(data, "catalogs").items()):
        for name in listed:
            if entry := overrides.catalog_entry(manifests[0], name, catalog):
                listed[name] = entry.spec


def _like(original: str, printed: str, planned: dict[str, Entry]) -> str:
    """What Bun printed, without this machine's mirror or what a newer Bun adds to old entries."""

    def kind(entry: str) -> tuple[str, bool]:
        return entry.split('"')[1], '"bundled"' in entry

    old = (original[member.start : member.end] for member in entries_in(original, TEXT).values())
    kept = {kind(entry): entry for entry in old}
    parts, position = [], 0
    for member in entries_in(printed, TEXT).values():
        entry = printed[member.start : member.end]
        if (address := _ADDRESS.match(entry)) and (identity := kind(entry)[0]) in planned:
            entry = address[1] + json.dumps(planned[identity][1]) + entry[address.end() :]
        parts += [printed[position : member.start], kept.get(kind(entry), entry)]
        position = member.end
    text = "".join([*parts, printed[position:]])
    return text if '"configVersion"' in original else re.sub(r'  "configVersion": 0,\n', "", text)
