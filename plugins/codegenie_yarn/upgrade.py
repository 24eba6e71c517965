"""Writing a plan into yarn.lock, which maps each `name@range` to a release."""

import re
from collections.abc import Iterator, Mapping

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_yarn import berry_relock, classic_relock, committed, settings
from codegenie_yarn.berry import bare, patch_of
from codegenie_yarn.lockfile import LOCKFILE, YarnLockfile

_SEGMENT = re.compile(r"(?:@[^/]+/)?[^/]+")


class YarnEditor(ext.LockEditor):
    records_peers = False

    def forced(self, snapshot: Snapshot) -> Iterator[ext.Forced]:
        for key, spec in ext.read_manifest(snapshot).strings("resolutions").items():
            *parents, last = [part for part in _SEGMENT.findall(key) if part != "**"] or [key]
            name, selector = ext.split_name(last)
            parent, within = ext.split_name(parents[-1]) if parents else (None, "")
            setting = ext.Setting(ext.MANIFEST, ("resolutions", key), spec)
            yield ext.Forced(name, setting, parent, selector, within)

    def catalog(self, snapshot: Snapshot, name: str, catalog: str) -> ext.Setting | None:
        keys = settings.catalog_keys(catalog)
        spec = ext.table(settings.committed(snapshot), *keys).get(name)
        return ext.Setting(settings.BERRY, (*keys, name), str(spec)) if spec else None

    def patch_of(
        self, snapshot: Snapshot, lockfile: ext.Lockfile, package: ext.LockedPackage
    ) -> str | None:
        assert isinstance(lockfile, YarnLockfile)
        return patch_of(lockfile, package)

    def hides_bundles(self, lockfile: ext.Lockfile) -> bool:
        assert isinstance(lockfile, YarnLockfile)
        return not lockfile.berry

    def override(self, graph: ext.Graph, use: ext.Use, spec: str) -> ext.Setting:
        assert isinstance(graph.lockfile, YarnLockfile)
        parent = graph.packages[use.owner]
        scope = parent.name if graph.lockfile.berry else f"**/{parent.name}"
        if graph.lockfile.berry and len(graph.versions(parent.name)) > 1:
            scope += f"@npm:{parent.version}"
        return ext.Setting(ext.MANIFEST, ("resolutions", f"{scope}/{use.edge.name}"), spec)

    def relock(self, job: ext.Relock) -> bytes:
        lockfile = job.graph.lockfile
        assert isinstance(lockfile, YarnLockfile)
        writer = berry_relock if lockfile.berry else classic_relock
        text = writer.relock(job, lockfile, _assignments(job, lockfile))
        return ext.as_original(job.edited.read(LOCKFILE), text)

    def derived_files(self, job: ext.Relock, lockfile: bytes) -> Mapping[str, bytes | None]:
        return committed.updates(job, lockfile)


def _assignments(job: ext.Relock, lockfile: YarnLockfile) -> dict[str, ext.Release]:
    """The descriptors that are new, or that get another release."""

    def descriptors(name: str, declared: str, effective: str) -> list[str]:
        # Berry puts a resolution in a descriptor's place; Yarn 1 lists it beside the descriptor.
        if lockfile.berry:
            return [f"{name}@npm:{bare(effective)}"]
        return [f"{name}@{effective}", f"{name}@{declared}"]

    assigned: dict[str, ext.Release] = {}
    for pin in job.pins:
        edge = pin.use.edge
        declared = pin.spec(edge.spec) if pin.use.direct else edge.spec
        assigned |= dict.fromkeys(descriptors(edge.name, declared, job.new_spec(pin)), pin.release)
    locked = {d: package for entry, package in lockfile.entries for d in entry.descriptors}
    for need, version, picker in job.needs():
        wanted = descriptors(need.name, need.parent.needs[need.name], need.spec)
        have = assigned.get(wanted[0]) or locked.get(wanted[0])
        if have and picker.accepts(need, have.name, have.version):
            version = have.version
            wanted = [descriptor for descriptor in wanted if descriptor not in locked]
        for descriptor in wanted:
            # A release that the lockfile has needs no lookup: its entry stays as it is.
            known = version in job.graph.versions(need.package)
            release = None if known else job.graph.registry.release(need.package, version)
            assigned.setdefault(descriptor, release or ext.Release(need.package, version))
    return assigned
