"""Placing releases in a `node_modules` tree, so that as few other entries move as can be."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from codegenie.ext import Refused
from codegenie_node import ext

Entries = dict[str, dict[str, Any]]
"""`packages` of a lockfile."""
_MAX_DEPTH = 30


def _slot(owner: str, name: str) -> str:
    """The key of `name` in `owner`'s own `node_modules`."""
    return f"{owner}/node_modules/{name}".removeprefix("/")


def wants(entry: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """The section and the range of each dependency."""
    sections = (section for section in ext.SECTIONS if section in entry)
    return {n: (s, spec) for s in sections for n, spec in ext.table(entry, s).items()}


def real_key(entries: Entries, key: str) -> str:
    """That of the folder to which a link leads, whose dependencies are looked for from there."""
    entry = entries.get(key, {})
    return entry["resolved"] if entry.get("link") and entry.get("resolved") in entries else key


def resolve(entries: Entries, owner: str, name: str) -> str | None:
    """The entry that Node would load."""
    while (key := _slot(owner, name)) not in entries:
        if not owner:
            return None
        owner = owner.rpartition("/")[0]
    return key


def reachable(entries: Entries, roots: Iterable[str], skip: Collection[str] = ()) -> set[str]:
    """`skip` names the kinds of edge not to follow: dev, optional or peer."""

    def targets(key: str) -> Iterator[str | None]:
        entry = entries[key]
        if entry.get("link") and entry.get("resolved") in entries:
            yield entry["resolved"]
        for name, (section, _) in wants(entry).items():
            kinds = {section.removesuffix("Dependencies")}
            if "peer" in kinds and ext.table(entry, "peerDependenciesMeta", name).get("optional"):
                kinds.add("optional")
            if kinds.isdisjoint(skip):
                yield resolve(entries, key, name)

    return ext.reach(roots, targets)


def _new_entry(name: str, release: ext.Release) -> dict[str, Any]:
    fields = {k: v for k, v in release.fields.items() if k != "bundledDependencies"}
    entry = fields | {
        "name": None if name == release.name else release.name,
        "version": release.version,
        "resolved": release.tarball,
        "integrity": release.integrity,
        "dependencies": release.required,
        "bundleDependencies": release.bundled,
    }
    return {key: value for key, value in entry.items() if value}


class Layout:
    """A lockfile's entries while a plan is written into them."""

    def __init__(self, entries: Entries, importers: Iterable[str]) -> None:
        self.entries = dict(entries)
        self._original = entries
        self._importers = list(importers)
        self._reached_before = reachable(entries, self._importers)
        self._pinned: dict[tuple[str, str], ext.Release] = {}
        self._releases: dict[int, ext.Release] = {}
        self._made: list[dict[str, Any]] = []  # keeps each id in `_releases` taken

    def release_at(self, key: str) -> ext.Release | None:
        """None for an entry that the old lockfile had, there or elsewhere."""
        return self._releases.get(id(self.entries[key]))

    def apply(self, pins: Mapping[ext.Pin, ext.Picker], settled: Iterable[str]) -> None:
        """Entries at the `settled` keys stay there, even where they could move up."""
        owners = {pin: real_key(self.entries, pin.use.owner) for pin in pins}
        self._pinned = {(owners[pin], pin.use.edge.name): pin.release for pin in pins}
        level = []
        for pin in sorted(pins, key=lambda pin: owners[pin].count("node_modules/")):
            follows = pin.use.edge.kind == "peer" and any(
                other.use.target == pin.use.target and other.use.edge.kind != "peer"
                for other in pins
            )
            if not follows and owners[pin] in self.entries:
                key = self._place(owners[pin], pin.use.edge.name, pin.release, share=True)
                level += [(key, pins[pin])] if key else []
        self._pinned = {}
        for _ in range(_MAX_DEPTH):
            placed = []
            while level:
                placed += level
                level = list(self._next_level(level))
            self.prune()
            if not (level := list(self._beside_their_peers(placed))):
                break
        for key in sorted(self.entries.keys() - settled, key=len):
            self._hoist(key)
        self.prune()

    def prune(self) -> None:
        """Drop what lost its last dependent. What never had one is not ours to drop."""
        before, now = self._reached_before, reachable(self.entries, self._importers)
        strays = {
            key
            for key in self._original.keys() - before
            if key in self.entries
            if (parent := key.rpartition("/node_modules/")[0]) not in before or parent in now
        }
        kept = now | reachable(self.entries, strays)
        self.entries = {key: entry for key, entry in self.entries.items() if key in kept}

    def _next_level(self, level: list[tuple[str, ext.Picker]]) -> Iterator[tuple[str, ext.Picker]]:
        needs = [
            (key, release, picker, need)
            for key, picker in level
            if key in self.entries and (release := self.release_at(key))
            if not self.entries[key].get("hasShrinkwrap")  # npm reads that from its archive
            for need in picker.needs(release)
        ]
        missing = (
            need.package for key, _, picker, need in needs if not self._met(key, need, picker)
        )
        level[0][1].policy.registry.fetch(missing)
        for key, release, picker, need in needs:
            current = key in self.entries and self.release_at(key) is release
            chosen = current and not self._met(key, need, picker) and picker.pick(need)
            if chosen and (placed := self._place(key, need.name, chosen, share=not picker.apart)):
                yield placed, picker

    def _beside_their_peers(
        self, placed: list[tuple[str, ext.Picker]]
    ) -> Iterator[tuple[str, ext.Picker]]:
        """A new plugin goes below its dependent, if the host that it needs had to go there."""
        for key, picker in placed:
            release = self.release_at(key) if key in self.entries else None
            if release is None or self._has_peers(key, release):
                continue
            name = key.rpartition("node_modules/")[2]
            for owner, found in self._dependents(name).items():
                slot = _slot(owner, name)
                if found == key != slot and owner and self._has_peers(owner, release):
                    self.entries |= _moved(self.entries, key, slot)
                    yield slot, picker

    def _has_peers(self, place: str, release: ext.Release) -> bool:
        """Whether those of its peers that are found from there are in range."""
        found = ((resolve(self.entries, place, name), spec) for name, spec in release.peers.items())
        return all(
            ext.satisfies(self._identity(real_key(self.entries, key))[1], ext.range_of(spec))
            for key, spec in found
            if key
        )

    def _met(self, owner: str, need: ext.Need, picker: ext.Picker) -> bool:
        key = resolve(self.entries, owner, need.name)
        if key is None:
            return False
        entry = self.entries.get(self.entries[key].get("resolved", ""), self.entries[key])
        name, version = entry.get("name", need.name), entry.get("version", "")
        return bool(entry) and picker.accepts(need, name, version)

    def _place(self, owner: str, name: str, release: ext.Release, *, share: bool) -> str | None:
        """Where the release went; None if `owner` had it already."""
        found = resolve(self.entries, owner, name)
        if found and self._identity(found) == (release.name, release.version):
            return None
        dependents = self._dependents(name)
        key = _slot(owner, name) if found else _slot("", name)
        if found and not self.entries[found].get("link"):
            others = [other for other, had in dependents.items() if had == found and other != owner]
            old_name, old_version = self._identity(found)
            upgrade = (
                share and old_name == release.name and ext.is_newer(release.version, old_version)
            )
            if not others or (upgrade and all(self._takes(o, name, release) for o in others)):
                key = found
        if key.count("node_modules/") > _MAX_DEPTH:
            raise Refused("unresolvable", f"{release} and its dependencies would nest for ever")
        before = dict(self.entries)
        self._put(key, name, release)
        for other, had in dependents.items():
            moved = had and other in self.entries and resolve(self.entries, other, name) == key
            settled = (other, name) in self._pinned or other in (owner, key)
            peer = moved and wants(self.entries[other]).get(name, ("",))[0] == "peerDependencies"
            if had and moved and not settled and not peer:
                newer = ext.is_newer(release.version, before[had].get("version", ""))
                if not (newer and self._takes(other, name, release)):
                    self.entries |= _moved(before, had, _slot(other, name))
        return key

    def _put(self, key: str, name: str, release: ext.Release) -> None:
        inside = f"{key}/node_modules/"
        sealed = self.entries.get(key, {}).get("hasShrinkwrap") or release.fields.get(
            "hasShrinkwrap"
        )
        for path in [path for path in self.entries if path.startswith(inside)]:
            if sealed or self.entries[path].get("inBundle"):
                del self.entries[path]
        self.entries[key] = entry = _new_entry(name, release)
        self._releases[id(entry)] = release
        self._made.append(entry)

    def _takes(self, owner: str, name: str, release: ext.Release) -> bool:
        if (owner, name) in self._pinned:
            return self._pinned[owner, name] is release
        return ext.satisfies(release.version, ext.range_of(wants(self.entries[owner])[name][1]))

    def _dependents(self, name: str) -> dict[str, str | None]:
        """Who asks for `name`, and the entry that each gets."""
        return {
            key: resolve(self.entries, key, name)
            for key, entry in self.entries.items()
            for section in ext.SECTIONS
            if section in entry and name in (entry[section] or ())
        }

    def _identity(self, key: str) -> tuple[str, str]:
        entry = self.entries[key]
        return entry.get("name") or key.rpartition("node_modules/")[2], entry.get("version", "")

    def _hoist(self, key: str) -> None:
        """Move a new entry as far up as leaves every dependent with the version that it has."""
        parent, _, name = key.rpartition("/node_modules/")
        if key not in self.entries or not parent or self.entries[key].get("inBundle"):
            return
        ancestors = [owner for owner in self.entries if not owner or parent.startswith(f"{owner}/")]
        if any(self.entries.get(owner, {}).get("hasShrinkwrap") for owner in (parent, *ancestors)):
            return
        subtree = list(_moved(self.entries, key, key))
        edges = [(owner, name) for owner in self._dependents(name) if owner not in subtree]
        edges += [(owner, wanted) for owner in subtree for wanted in wants(self.entries[owner])]
        before, expected = self.entries, self._versions(edges)
        for target in (_slot(owner, name) for owner in sorted(ancestors, key=len)):
            rest = {k: entry for k, entry in before.items() if k not in subtree}
            if target in before:
                self.entries, check = rest, [edge for edge in edges if edge[0] not in subtree]
            else:
                self.entries = rest | _moved(before, key, target)
                check = [(target + o[len(key) :] if o in subtree else o, n) for o, n in edges]
            if self._versions(check) == expected[: len(check)]:
                return
            self.entries = before

    def _versions(self, edges: list[tuple[str, str]]) -> list[tuple[str, str] | None]:
        keys = (resolve(self.entries, owner, name) for owner, name in edges)
        return [self._identity(key) if key else None for key in keys]


def _moved(entries: Entries, source: str, target: str) -> Entries:
    """The entry at `source` and all below it, at `target`."""
    return {
        target + key[len(source) :]: entry
        for key, entry in entries.items()
        if key == source or key.startswith(f"{source}/node_modules/")
    }
