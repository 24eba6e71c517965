"""Writing a plan into package-lock.json.

npm can't be told to move one copy to one version, and it rewrites entries that have no part in the
change. So the entries are placed here; npm then completes them, and shows that they would survive
its next install; and only they are carried into the original text.
"""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from codegenie import Snapshot
from codegenie.ext import Refused
from codegenie_node import ext
from codegenie_npm.download import run
from codegenie_npm.layout import Entries, Layout, real_key, resolve, wants
from codegenie_npm.lockfile import NpmLockfile
from codegenie_npm.rewrite import flags, legacy_entry, rewritten, with_flags

_RESOLVE = ("install", "--package-lock-only", "--lockfile-version=3")
_OPEN_ARCHIVES = "--allow-remote=all"
"""npm 12 reads a bundle by its address, and takes that for a package from outside the registry."""


class NpmEditor(ext.LockEditor):
    shares_copies = True

    def __init__(self) -> None:
        self._base_has_conflict: bool | None = None
        self._first_keys: set[str] = set()

    def forced(self, snapshot: Snapshot) -> Iterator[ext.Forced]:
        return _rules(ext.read_manifest(snapshot).data.get("overrides"), ("overrides",))

    def engines(self, lockfile: ext.Lockfile, key: str) -> object:
        assert isinstance(lockfile, NpmLockfile)
        return lockfile.entries[key].engines

    def sealed(self, lockfile: ext.Lockfile, key: str) -> bool:
        assert isinstance(lockfile, NpmLockfile)
        return lockfile.is_shrinkwrapped(key) or super().sealed(lockfile, key)

    def patch_of(
        self, snapshot: Snapshot, lockfile: ext.Lockfile, package: ext.LockedPackage
    ) -> str | None:
        assert isinstance(lockfile, NpmLockfile)
        patched = ((key, entry.patched) for key, entry in lockfile.entries.items() if entry.patched)
        return next(
            (own.path for key, own in patched if lockfile.packages.get(key) == package), None
        )

    def override(self, graph: ext.Graph, use: ext.Use, spec: str) -> ext.Setting:
        parent = graph.packages[use.owner]
        asking = graph.uses[use.owner]
        key = asking[0].edge.name if asking else parent.name
        existing = graph.manifests[""].data.get("overrides")
        # npm obeys only the first key that matches a package.
        if len(graph.versions(parent.name)) > 1 and key not in (existing or ()):
            # It refuses any range for a direct dependency but the manifest's own.
            direct = (ask.edge.spec for ask in asking if ask.direct and not ask.owner)
            key = f"{key}@{next(direct, parent.version)}"
        # It binds all below the parent, so another version there needs it to name this one.
        name, old = use.edge.name, graph.packages[use.target]
        below = (graph.packages[copy] for copy in graph.below([use.owner]))
        others = {p.version for p in below if p.name == old.name} - {old.version}
        if not all(ext.satisfies(version, ext.range_of(spec)) for version in others):
            name = f"{name}@{old.version}"
        return ext.Setting(ext.MANIFEST, ("overrides", key, name), spec)

    def relock(self, job: ext.Relock) -> bytes:
        graph, path = job.graph, job.graph.lockfile.path
        data = json.loads(graph.snapshot.text(path))
        old = data.get("packages") or _from_version_1(graph.lockfile, data)
        importers = list(graph.lockfile.importers)
        layout = Layout(old | _importer_entries(job, old), importers)
        self._first_keys = self._first_keys or set(old)
        layout.apply(job.pins, self._first_keys)
        placed = {key: release for key in layout.entries if (release := layout.release_at(key))}
        theirs = self._resolve(job, layout.entries, _unopened(placed))
        for pin in job.pins:
            owner = real_key(old, pin.use.owner)
            key = resolve(theirs, owner, pin.use.edge.name)
            ours = resolve(layout.entries, owner, pin.use.edge.name)
            if key and ours and theirs[key].get("version") != layout.entries[ours].get("version"):
                raise Refused("unresolvable", f"npm's next install would undo {pin.release}")
        layout.entries |= _completed(layout.entries, theirs, list(placed))
        layout.prune()
        before, after = flags(old, importers), flags(layout.entries, importers)
        new = {}
        for key, entry in layout.entries.items():
            if entry is not old.get(key) and "node_modules/" in key:
                if key in placed or entry is theirs.get(key):
                    entry = _with_url(key, entry, graph)
                entry = with_flags(entry, after.get(key, ()))
            elif key in after and key in before and after[key] != before[key]:
                entry = with_flags(entry, after[key])
            new[key] = entry
        forced = {
            (pin.use.owner, pin.use.edge.name): job.new_spec(pin)
            for pin in job.pins
            if pin.override or graph.wanted(pin.use).forced
        }
        return ext.rewrite_json(graph.snapshot.read(path), rewritten(data, old, new, forced))

    def _resolve(self, job: ext.Relock, entries: Entries, unopened: Entries) -> Entries:
        """What a plain install would make of these entries."""
        path = job.graph.lockfile.path
        draft = json.dumps({"lockfileVersion": 3, "requires": True, "packages": entries | unopened})
        download = job.skeleton({path: draft.encode()})
        cutoff = datetime.fromtimestamp(job.cutoff, UTC)
        argv = [*_RESOLVE, f"--before={cutoff.isoformat()}"]
        if unopened:
            argv.append(_OPEN_ARCHIVES)
        done = run(download, *argv, *(["--force"] if self._base_has_conflict else []))
        if "code ERESOLVE" in done.output and self._base_has_conflict is None:
            own = (*job.graph.manifests.values(), *job.graph.linked.values())
            untouched = {m.path: job.graph.snapshot.read(m.path) for m in own}
            self._base_has_conflict = "code ERESOLVE" in run(job.skeleton(untouched), *argv).output
            done = run(download, *argv, "--force") if self._base_has_conflict else done
        job.check(done)
        found: Entries = json.loads((download.project / path).read_bytes())["packages"]
        return found


def _rules(table: object, keys: tuple[str, ...]) -> Iterator[ext.Forced]:
    parent, within = ext.split_name(keys[-1]) if len(keys) > 1 else (None, "")
    for key, value in table.items() if isinstance(table, dict) else ():
        name, selector = ext.split_name(key)
        spec = value.get(".") if isinstance(value, dict) else value
        if key != "." and isinstance(spec, str):
            setting = ext.Setting(ext.MANIFEST, (*keys, key), spec)
            yield ext.Forced(name, setting, parent, selector, within, by_range=True)
        yield from _rules(value, (*keys, key))


def _from_version_1(lockfile: ext.Lockfile, data: dict[str, Any]) -> Entries:
    assert isinstance(lockfile, NpmLockfile)
    entries: Entries = {
        key: {field: v for field, v in fields.items() if v and field != "acceptDependencies"}
        for key, fields in msgspec.to_builtins(lockfile.entries).items()
    }
    # Version 1 marks the optional package, and not the dependency that makes it so.
    optional = {key for key in entries if key and legacy_entry(data, key).get("optional")}
    for key in entries.keys() - optional - {""}:
        entry = entries[key]
        for name in list(entry.get("dependencies", ())):
            if resolve(entries, key, name) in optional:
                entry.setdefault("optionalDependencies", {})[name] = entry["dependencies"].pop(name)
    return entries


def _importer_entries(job: ext.Relock, old: Entries) -> Entries:
    """With the ranges that the plan changed, and no other difference from the manifests."""
    found: Entries = {}
    linked = {real_key(old, key): manifest for key, manifest in job.graph.linked.items()}
    for key, before in (linked | job.graph.manifests).items():
        manifest = ext.read_manifest(job.edited, before.path)
        for section in ext.SECTIONS if key in old else ():
            for name, spec in manifest.strings(section).items() - before.strings(section).items():
                entry = found.setdefault(key, dict(old[key]))
                if name in entry.get(section, ()):
                    entry[section] = entry[section] | {name: spec}
    return found


def _unopened(placed: Mapping[str, ext.Release]) -> Entries:
    """npm reads an archive only for a package that lacks something. So each of these does."""
    return {
        f"{key}/node_modules/{name}": {"version": "0.0.0-unread"}
        for key, release in placed.items()
        if release.seals
        for name in release.bundled or release.required
    }


def _completed(ours: Entries, theirs: Entries, placed: list[str]) -> Entries:
    """npm's wording of the new entries, and what it added for them: peers and bundled packages."""
    same = [key for key in placed if theirs.get(key, {}).get("version") == ours[key]["version"]]
    # Before version 11, npm leaves `libc` out.
    found = {key: {k: v for k, v in ours[key].items() if k == "libc"} | theirs[key] for key in same}
    for owner in same:
        for name in wants(theirs[owner]):
            key = resolve(theirs, owner, name)
            if key and key not in ours and key not in found:
                found[key] = theirs[key]
                same.append(key)
    return found


def _with_url(key: str, entry: dict[str, Any], graph: ext.Graph) -> dict[str, Any]:
    if entry.get("inBundle") or entry.get("link"):
        return entry
    name = entry.get("name") or key.rpartition("node_modules/")[2]
    release = graph.registry.release(name, entry.get("version", ""))
    if release is None:
        return entry
    rest = {field: value for field, value in entry.items() if field != "resolved"}
    url = ext.address_of(release, graph)
    return rest | {"resolved": url} if url else rest
