"""pnpm-lock.yaml, versions 5 to 9. Keys are pnpm's dependency paths, or `link:` and a folder."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_pnpm import document as raw

_VERSION_5_KEY = re.compile(r"[^/]*/((?:@[^/]+/)?[^/]+)/([^/_]+)(?:_.*)?")
_NAMED_REGISTRY = re.compile(r"^(?!runtime:|file:)[\w.-]+:(?=\d)")
# pnpm fetches a commit on one of the big hosts as an archive.
_HOSTED_COMMIT = re.compile(
    r"https://(codeload\.github\.com|gitlab\.com|bitbucket\.org)/.*\b[0-9a-f]{40}\b"
)


@dataclass(frozen=True, kw_only=True)
class PnpmLockfile(ext.Lockfile):
    document: raw.PnpmDocument
    """What the file says, for the facts that only pnpm has."""

    @property
    def from_named_registries(self) -> list[str]:
        """The keys of packages that are asked for as `prefix:name`."""
        return [k for k in self.document.packages if _NAMED_REGISTRY.match(ext.split_name(k)[1])]


def read_lockfile(snapshot: Snapshot, path: str) -> PnpmLockfile:
    text = snapshot.text(path)
    version, document = raw.read_document(text, snapshot.describe(path))
    home = posixpath.dirname(path)
    reader = _GraphReader(version, document, home, {m.folder: m for m in ext.manifests(snapshot)})
    importers = {
        _from_root(home, folder): tuple(reader.direct(folder, importer))
        for folder, importer in (document.importers or {".": document}).items()
    }
    lines = raw.package_lines(text)
    packages = {key: reader.package(key, lines) for key in reader.nodes}
    return PnpmLockfile(
        path=path, packages=packages | reader.links, importers=importers, document=document
    )


@dataclass
class _GraphReader:
    version: int
    document: raw.PnpmDocument
    home: str
    """The lockfile's folder, at which its paths start."""
    manifests: dict[str, ext.Manifest]
    links: dict[str, ext.LockedPackage] = field(default_factory=dict)

    @property
    def nodes(self) -> dict[str, raw.PnpmEntry]:
        """From version 9, a package has one snapshot for each set of peers that it gets."""
        return self.document.snapshots if self.version > 6 else self.document.packages

    def direct(self, folder: str, importer: raw.Importer) -> Iterator[ext.Edge]:
        sections: tuple[tuple[ext.EdgeKind, dict[str, raw.Pinned | str]], ...] = (
            ("prod", importer.dependencies),
            ("optional", importer.optional_dependencies),
            ("dev", importer.dev_dependencies),
        )
        for kind, section in sections:
            for name, pinned in section.items():
                if isinstance(pinned, str):
                    pinned = raw.Pinned(importer.specifiers.get(name, ""), pinned)
                yield ext.Edge(
                    name, pinned.specifier, kind, self._target(name, pinned.version, folder)
                )

    def package(self, key: str, lines: dict[str, int]) -> ext.LockedPackage:
        node, bare = self.nodes[key], key.partition("(")[0]
        entry = self.document.packages.get(bare, node) if self.version > 6 else node
        name, in_key = self._name_and_version(bare)
        resolution = node.resolution or entry.resolution or raw.Resolution()
        source, resolved = _source(resolution, self.home, released=ext.is_version(in_key))
        return ext.LockedPackage(
            name=node.name or entry.name or name,
            version=node.version or entry.version or (in_key if ext.is_version(in_key) else ""),
            source=source,
            resolved=resolved,
            integrity=resolution.integrity or None,
            dependencies=tuple(self._edges(node, entry.peer_dependencies)),
            line=lines.get(key) or lines.get(bare),
        )

    def _name_and_version(self, key: str) -> tuple[str, str]:
        if self.version == 5:
            match = _VERSION_5_KEY.fullmatch(key)
            return (match[1], match[2]) if match else (key, "")
        name, version = ext.split_name(key.partition("/")[2] if self.version == 6 else key)
        return name, _NAMED_REGISTRY.sub("", version)

    def _edges(self, node: raw.PnpmEntry, peers: dict[str, str]) -> Iterator[ext.Edge]:
        sections: tuple[tuple[ext.EdgeKind, dict[str, str]], ...] = (
            ("prod", node.dependencies),
            ("optional", node.optional_dependencies),
        )
        for kind, section in sections:
            for name, reference in section.items():
                target = self._target(name, reference, "")
                if name in peers:
                    yield ext.Edge(name, peers[name], "peer", target)
                else:
                    yield ext.Edge(name, self._exact_spec(name, reference, target), kind, target)

    def _exact_spec(self, name: str, reference: str, target: str | None) -> str:
        real, version = self._name_and_version((target or "").partition("(")[0])
        if not ext.is_version(version):
            return reference.partition("(")[0]
        return version if real == name else f"npm:{real}@{version}"

    def _target(self, name: str, reference: str, folder: str) -> str | None:
        if reference.startswith("link:"):
            return self._link(name, posixpath.join(folder, reference.removeprefix("link:")))
        prefix = {5: f"/{name}/", 6: f"/{name}@"}.get(self.version, f"{name}@")
        return next((key for key in (prefix + reference, reference) if key in self.nodes), None)

    def _link(self, name: str, path: str) -> str:
        folder = _from_root(self.home, path)
        manifest = self.manifests.get(folder) or ext.Manifest(
            posixpath.join(folder, ext.MANIFEST), {}
        )
        self.links.setdefault(f"link:{folder}", ext.linked_package(manifest, name))
        return f"link:{folder}"


def _from_root(home: str, path: str) -> str:
    return ext.normal_folder(posixpath.join(home, path))


def _source(
    resolution: raw.Resolution, home: str, *, released: bool
) -> tuple[ext.Source, str | None]:
    if resolution.directory is not None:
        return "link", _from_root(home, resolution.directory)
    if resolution.repo is not None:
        return "git", f"{resolution.repo}#{resolution.commit}"
    url = resolution.tarball
    if url and url.startswith("file:"):
        return "tarball", _from_root(home, ext.parse_spec(url).target)
    if url and _HOSTED_COMMIT.match(url):
        return "git", url
    return "registry" if released and resolution.type is None else "tarball", url
