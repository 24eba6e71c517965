"""bun.lockb, which only Bun reads. It prints one much as Yarn 1 would, and needs no network.

To have Bun convert it to bun.lock would resolve some ranges anew, and so hide what is locked.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from codegenie import CodegenieError, Job, Snapshot
from codegenie.ext import cache_key, cached_folder, decode, one_line
from codegenie_bun import release
from codegenie_bun.document import BINARY, REMEDY
from codegenie_bun.lockfile import KINDS, locked
from codegenie_node import ext

_BLOCK = re.compile(r"^([^\s#].*):\n((?:  .*\n)+)", re.MULTILINE)
_DESCRIPTOR = re.compile(r'"([^"]*)"|([^\s,]+)')
_FIELD = re.compile(r'^  (\w+) "?(.*?)"?$', re.MULTILINE)
_SECTION = re.compile(r"^  (\w+):\n((?:    .*\n)+)", re.MULTILINE)
_NEED = re.compile(r'^    "?([^\s"]+)"? "(.*)"$', re.MULTILINE)


def read_binary(snapshot: Snapshot, path: str) -> ext.Lockfile:
    """The printout lacks the root, so the manifests say what the direct dependencies are."""
    blocks = [
        ([quoted or bare for quoted, bare in _DESCRIPTOR.findall(head)], body)
        for head, body in _BLOCK.findall(_printed(snapshot, path))
    ]
    packages = {descriptors[0]: _package(descriptors[0], body) for descriptors, body in blocks}
    asked: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for descriptors, _ in blocks:
        for name, spec in map(ext.split_name, descriptors):
            asked[name][spec] = descriptors[0]

    def edge(name: str, spec: str, kind: ext.EdgeKind) -> ext.Edge:
        links = (key for key in asked[name].values() if packages[key].source == "link")
        return ext.Edge(name, spec, kind, _target(name, spec, asked) or next(links, None))

    for (key, *_), body in blocks:
        if 'version "workspace:' not in body:
            edges = tuple(edge(*need) for need in _needs(body))
            packages[key] = replace(packages[key], dependencies=edges)
    importers = {
        manifest.folder: tuple(
            edge(name, spec, kind)
            for section, kind in KINDS.items()
            for name, spec in manifest.strings(section).items()
        )
        for manifest in ext.manifests(snapshot)
    }
    return ext.Lockfile(path=path, packages=packages, importers=importers)


def _target(name: str, spec: str, asked: Mapping[str, dict[str, str]]) -> str | None:
    """`asked` has the key that each printed name and spec leads to."""
    own, parsed = asked[name], ext.parse_spec(spec)
    if spec in own:
        return own[spec]
    if parsed.alias or not parsed.from_registry:  # it may be printed under its own name
        return next((specs[spec] for specs in asked.values() if spec in specs), None)
    if parsed.kind != "range":
        return None
    # Of two ranges that mean the same, such as ^0.4.0 and ~0.4.0, only one is printed.
    floor = ext.lowest_versions(parsed.target)
    alike = [other for other in own if ext.intersects(ext.range_of(other), parsed.target)]
    alike.sort(key=lambda other: ext.lowest_versions(ext.range_of(other)) != floor)
    return own[alike[0]] if alike else None


def _package(descriptor: str, body: str) -> ext.LockedPackage:
    name, wanted = ext.split_name(descriptor)
    fields = dict(_FIELD.findall(body))
    origin, url = fields.get("version", ""), fields.get("resolved", "")
    if ext.is_version(origin):
        # With an override, neither the name nor the range says which package it is.
        in_url = re.search(r"/((?:@[^/]+/)?[^/]+)/-/", url.replace("%2f", "/"))
        name = in_url[1] if in_url else ext.parse_spec(wanted).alias or name
    elif ":" not in origin and ext.parse_spec(f"./{origin}").kind == "file":
        origin = f"file:{origin}"
    return locked(f"{name}@{origin}", url, fields.get("integrity", ""))


def _needs(body: str) -> Iterator[tuple[str, str, ext.EdgeKind]]:
    for section, lines in _SECTION.findall(body):
        yield from ((name, spec, KINDS[section]) for name, spec in _NEED.findall(lines))


def _printed(snapshot: Snapshot, path: str) -> str:
    content, name = snapshot.read(path), snapshot.describe(path)
    if not content.startswith(release.BINARY_HEADER):
        raise CodegenieError(f"{name} is not a Bun lockfile.", REMEDY)
    version = release.binary_version(content)

    def fill(entry: Path) -> None:
        with ext.users_tools(snapshot) as tools:
            toolchain = release.toolchain_of(version, tools)
            (root := tools.scratch / "lockfile").mkdir()
            (root / BINARY).write_bytes(content)
            argv, env = [*toolchain.manager, BINARY], toolchain.environment
            job = Job(argv=argv, root=root, env=env, readable=toolchain.readable, timeout_s=60)
            done = tools.jail.run(job)
        if not done.ok or b"yarn lockfile v1" not in done.stdout:
            raise CodegenieError(f"Bun can't read {name}: {one_line(done.output, 200)}", REMEDY)
        (entry / "printed").write_bytes(done.stdout)

    try:
        with cached_folder("lockfiles", cache_key(version, snapshot.blob(path)), fill) as entry:
            return decode((entry / "printed").read_bytes())
    except ext.StepFailed as failure:
        raise CodegenieError(
            f"Only Bun reads {name}, and {failure.summary}.\n{failure.output}".strip(),
            "Check the network and your npm settings, or change to bun.lock with "
            "`bun install --save-text-lockfile --frozen-lockfile --lockfile-only`.",
        ) from None
