"""Writing a plan into pnpm-lock.yaml.

pnpm resolves once under overrides that name each version exactly, and once more without them, when
it keeps what is locked.
"""

import re
from collections.abc import Iterator

from codegenie import CodegenieError, Snapshot
from codegenie.ext import Refused, one_line
from codegenie_node import ext
from codegenie_pnpm import settings
from codegenie_pnpm.document import LOCKFILE
from codegenie_pnpm.download import run
from codegenie_pnpm.lockfile import PnpmLockfile
from codegenie_pnpm.sync import split_override
from codegenie_pnpm.version import may_be_11, wanted_major

_BLOCK = re.compile(r"^  \S.*:\n(?:    .*\n)+", re.MULTILINE)
# What pnpm copies from the registry's metadata, which differs by mirror and by day.
_METADATA = re.compile(r"^    (resolution|deprecated|libc|engines):.*\n(      .*\n)*", re.MULTILINE)


class PnpmEditor(ext.LockEditor):
    records_ranges = False

    def require_support(self, lockfile: ext.Lockfile) -> None:
        assert isinstance(lockfile, PnpmLockfile)
        if keys := lockfile.from_named_registries:
            raise CodegenieError(
                f"{one_line(keys[0])} comes from a named registry, and a lookup of its versions "
                "would give its name to another one.",
                "Give its scope that registry in place of the prefix, or upgrade by hand.",
            )

    def forced(self, snapshot: Snapshot) -> Iterator[ext.Forced]:
        tables: dict[tuple[str, ...], object] = {
            (ext.PNPM_WORKSPACE, "overrides"): settings.workspace_file(snapshot)
        }
        if wanted_major(snapshot) < 11:
            tables[ext.MANIFEST, "pnpm", "overrides"] = settings.in_manifest(snapshot)
            tables[ext.MANIFEST, "resolutions"] = ext.read_manifest(snapshot).data
        for (path, *keys), holder in tables.items():
            for key, spec in ext.table(holder, keys[-1]).items():
                name, selector, parent = split_override(key)
                setting = ext.Setting(path, (*keys, key), str(spec))
                if setting.spec.startswith("catalog:"):
                    setting = self.catalog(snapshot, name, setting.spec[8:]) or setting
                within = re.match(rf"{re.escape(parent)}@(.*?[^ |@])>", key) if parent else None
                yield ext.Forced(
                    name, setting, parent or None, selector, within[1] if within else ""
                )

    def engines(self, lockfile: ext.Lockfile, key: str) -> object:
        assert isinstance(lockfile, PnpmLockfile)
        entries = lockfile.document.packages
        entry = entries.get(key) or entries.get(key.partition("(")[0])
        return entry.engines if entry else None

    def catalog(self, snapshot: Snapshot, name: str, catalog: str) -> ext.Setting | None:
        default = [("catalog",)] if catalog in ("", "default") else []
        for keys in (*default, ("catalogs", catalog or "default")):
            if name in (listed := ext.table(settings.workspace_file(snapshot), *keys)):
                return ext.Setting(ext.PNPM_WORKSPACE, (*keys, name), str(listed[name]))
        return None

    def patch_of(
        self, snapshot: Snapshot, lockfile: ext.Lockfile, package: ext.LockedPackage
    ) -> str | None:
        chosen = settings.effective(snapshot, wanted_major(snapshot))
        for key, path in ext.table(chosen, "patchedDependencies").items():
            name, versions = ext.split_name(key)
            if name == package.name and (not versions or ext.satisfies(package.version, versions)):
                return str(path)
        return None

    def override(self, graph: ext.Graph, use: ext.Use, spec: str) -> ext.Setting:
        parent = graph.packages[use.owner]
        version = f"@{parent.version}" if len(graph.versions(parent.name)) > 1 else ""
        return _override(graph.snapshot, f"{parent.name}{version}>{use.edge.name}", spec)

    def relock(self, job: ext.Relock) -> bytes:
        original = job.edited.text(LOCKFILE)
        if "\npnpmfileChecksum:" in original:
            message = "only the hooks in the project's pnpmfile can resolve it, and they are code"
            raise Refused("unresolvable", message)
        tools, separator, text = original.rpartition("\n---\n")
        for files in (ext.with_settings(job.edited, _exact(job)), {}):
            download = job.skeleton({**files, LOCKFILE: text.encode()})
            flags = ("--lockfile-only", "--no-frozen-lockfile", "--prefer-offline")
            done = run(download, "install", *flags)
            if "NO_MATCHING_VERSION" in done.output:  # its copy of the metadata may be stale
                done = run(download, "install", *flags[:-1])
            job.check(done)
            text = (download.project / LOCKFILE).read_text(encoding="utf-8")
        old = {_METADATA.sub("", block): block for block in _BLOCK.findall(original)}
        text = _BLOCK.sub(lambda block: old.get(_METADATA.sub("", block[0]), block[0]), text)
        return ext.as_original(job.edited.read(LOCKFILE), tools + separator + text)


def _exact(job: ext.Relock) -> Iterator[ext.Setting]:
    """Ranges and overrides that leave pnpm no choice but the plan's versions."""
    graph = job.graph
    for pin in job.pins:
        use, version = pin.use, pin.release.version
        if use.direct:
            for setting in graph.wanted(use).settings:
                yield ext.Setting(setting.path, setting.keys, ext.with_range(setting.spec, version))
        elif use.edge.kind != "peer" or all(u.edge.kind == "peer" for u in graph.uses[use.target]):
            key = f"{graph.packages[use.owner]}>{use.edge.name}"
            yield _override(job.edited, key, ext.with_range(use.edge.spec, version))
            if use.edge.kind == "peer":
                yield from _asked_for_directly(graph, use, version)
    for need, version, _ in job.needs():
        yield _override(
            job.edited, f"{need.parent}>{need.name}", ext.with_range(need.spec, version)
        )


def _asked_for_directly(graph: ext.Graph, use: ext.Use, version: str) -> Iterator[ext.Setting]:
    """Most versions keep a peer that they installed by themselves, whatever an override says."""
    for folder in sorted({upper.owner for upper in graph.above(use) if upper.direct}):
        manifest = graph.manifests.get(folder)
        if manifest and use.edge.name not in manifest.dependencies:
            yield ext.Setting(manifest.path, ("dependencies", use.edge.name), version)


def _override(snapshot: Snapshot, key: str, spec: str) -> ext.Setting:
    """Beside the project's other overrides. In doubt, where both pnpm 10 and 11 look for them."""
    if "overrides" in settings.workspace_file(snapshot) or may_be_11(snapshot):
        return ext.Setting(ext.PNPM_WORKSPACE, ("overrides", key), spec)
    return ext.Setting(ext.MANIFEST, ("pnpm", "overrides", key), spec)
