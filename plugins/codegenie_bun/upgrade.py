"""Writing a plan into Bun's lockfile, in the format that it has."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from codegenie import Snapshot
from codegenie.ext import Refused
from codegenie_bun import overrides, retree
from codegenie_bun.document import BINARY, TEXT
from codegenie_bun.download import run
from codegenie_bun.release import choose_version
from codegenie_node import ext


class BunEditor(ext.LockEditor):
    records_peers = False  # bun.lock has them, but Bun's printout of bun.lockb does not

    def forced(self, snapshot: Snapshot) -> Iterator[ext.Forced]:
        root, nests = ext.read_manifest(snapshot), _has_nested_overrides(snapshot)
        for rule in overrides.rules(root):
            if nests or overrides.is_universal(root, rule):
                spec = rule.setting.spec
                listed = spec.startswith("catalog:") and self.catalog(snapshot, rule.name, spec[8:])
                yield replace(rule, setting=listed or rule.setting)

    def catalog(self, snapshot: Snapshot, name: str, catalog: str) -> ext.Setting | None:
        return overrides.catalog_entry(ext.read_manifest(snapshot), name, catalog)

    def override(self, graph: ext.Graph, use: ext.Use, spec: str) -> ext.Setting:
        field, name = overrides.field_in_use(graph.manifests[""]), use.edge.name
        if _has_nested_overrides(graph.snapshot):
            parent = graph.packages[use.owner]
            key = str(parent) if len(graph.versions(parent.name)) > 1 else parent.name
            keys = (key, name) if field == "overrides" else (f"{key}/{name}",)
            return ext.Setting(ext.MANIFEST, (field, *keys), spec)
        old, wanted = graph.packages[use.target], ext.range_of(spec)
        lowest = min(ext.lowest_versions(wanted), key=ext.version_key)
        for version in graph.versions(old.name) - {old.version}:
            if ext.is_newer(version, lowest) and not ext.satisfies(version, wanted):
                message = f"before Bun 1.4, an override of {name} would also replace its {version}"
                raise Refused("unresolvable", message)
        return ext.Setting(ext.MANIFEST, (field, name), spec)

    def relock(self, job: ext.Relock) -> bytes:
        return retree.relock(job) if job.graph.lockfile.path == TEXT else _relock_binary(job)


def _has_nested_overrides(snapshot: Snapshot) -> bool:
    return TEXT in snapshot and not ext.intersects(choose_version(snapshot), "<1.4")


def _relock_binary(job: ext.Relock) -> bytes:
    """Bun prefers a release that is locked already, and resolves a name when its override changes.

    So spare aliases bring the plan's releases in, and an override that comes and goes moves the
    dependents over to them.
    """
    graph, field = job.graph, overrides.field_in_use(job.graph.manifests[""])
    moving = {pin.use for pin in job.pins}
    staying = {
        str(graph.packages[key])
        for pin in job.pins
        for key in graph.copies[pin.release.name]
        if not moving.issuperset(graph.uses[key])
    }
    needed = {f"{need.package}@{version}" for need, version, _ in job.needs()}
    releases = sorted({str(pin.release) for pin in job.pins} | needed | staying)
    held = [
        ext.Setting(ext.MANIFEST, ("devDependencies", f"held-{number}"), f"npm:{release}")
        for number, release in enumerate(releases)
    ]
    forced = []
    for pin in job.pins:
        version = pin.release.version
        if pin.use.direct:
            settings = graph.wanted(pin.use).settings
            held += [ext.Setting(s.path, s.keys, ext.with_range(s.spec, version)) for s in settings]
        else:
            spec = ext.with_range(pin.use.edge.spec, version)
            forced.append(ext.Setting(ext.MANIFEST, (field, pin.use.edge.name), spec))

    def resolve(lockfile: bytes, settings: Iterable[ext.Setting]) -> bytes:
        download = job.skeleton({**ext.with_settings(job.edited, settings), BINARY: lockfile})
        job.check(run(download, "--lockfile-only"))
        return (download.project / BINARY).read_bytes()

    lockfile = job.edited.read(BINARY)
    for step in (held, *([[*held, *forced], held] if forced else []), []):
        lockfile = resolve(lockfile, step)
    return lockfile
