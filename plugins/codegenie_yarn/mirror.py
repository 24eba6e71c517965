"""Yarn 1's offline mirror: a committed folder with each package's archive."""

import base64
import hashlib
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_yarn import settings
from codegenie_yarn.faults import Fault, commits
from codegenie_yarn.lockfile import LOCKFILE
from codegenie_yarn.reading import read_lockfile

_SCOPE = re.compile(r"/(@[^/]+)(?:/|%2f)[^/]+/(?:-|_attachments)/(?:@[^/]+/)?[^/]+$")
_ALGORITHMS = ("sha512", "sha384", "sha256", "sha1")


def folder_of(snapshot: Snapshot, base: Snapshot) -> str | None:
    """None unless the project has a mirror, and commits it."""
    folder = posixpath.normpath(_setting(snapshot, "yarn-offline-mirror"))
    return folder if commits(snapshot, base, f"{folder}/", ".tgz") else None


def faults(snapshot: Snapshot, base: Snapshot) -> Iterator[Fault]:
    """The download has shown that the registry's archives have the lockfile's hashes."""
    if not (folder := folder_of(snapshot, base)):
        return
    wanted = _archives(snapshot, folder)
    snapshot.preload(path for path in wanted if path in snapshot)
    for path, integrity in wanted.items():
        if path not in snapshot:
            yield Fault("is missing", path)
        elif not integrity:
            yield Fault(f"has no hash in {LOCKFILE}", path, snapshot.blob(path))
        elif not _has_hash(snapshot.read(path), integrity):
            yield Fault(f"lacks the hash in {LOCKFILE}", path, snapshot.blob(path), integrity)


def changes(snapshot: Snapshot, folder: str, filled: Path) -> dict[str, bytes | None]:
    """What brings the committed mirror in line with the one that an install has `filled`."""
    made = {f"{folder}/{file.name}": file for file in filled.iterdir()}
    files: dict[str, bytes | None] = {
        p: f.read_bytes() for p, f in made.items() if p not in snapshot
    }
    if _setting(snapshot, "yarn-offline-mirror-pruning") == "true":
        needed = made.keys() | _archives(snapshot, folder).keys()
        old = (p for p in snapshot.paths if posixpath.dirname(p) == folder and p.endswith(".tgz"))
        files |= dict.fromkeys(path for path in old if path not in needed)
    return files


def _setting(snapshot: Snapshot, key: str) -> str:
    in_npmrc = ext.npmrc.committed(snapshot).get(key, [""])[0]
    return str(settings.committed(snapshot, settings.CLASSIC).get(key, in_npmrc))


def _archives(snapshot: Snapshot, folder: str) -> dict[str, str | None]:
    """Each path, as Yarn names it, with the hash that it must have."""
    archives = {}
    locked = read_lockfile(snapshot, LOCKFILE).packages.values() if LOCKFILE in snapshot else ()
    for package in locked:
        address, _, commit = (package.resolved or "").partition("#")
        if package.source != "git" and not address.startswith(("http:", "https:")):
            continue
        name = posixpath.basename(path := urlsplit(address).path)
        if package.source == "git":
            name += f"-{commit}"
        elif scope := _SCOPE.search(path):
            name = f"{scope[1]}-{name}"
        archives[f"{folder}/{name}"] = package.integrity
    return archives


def _has_hash(content: bytes, integrity: str) -> bool:
    hashes = integrity.split()
    name = next((name for name in _ALGORITHMS if f"{name}-" in integrity), "sha512")
    return f"{name}-{base64.b64encode(hashlib.new(name, content).digest()).decode()}" in hashes
