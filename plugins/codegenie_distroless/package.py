"""The package.json that the image holds, and its lockfile."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from codegenie import Snapshot
from codegenie.ext import parse_json_object
from codegenie_distroless.stages import Dockerfile, resolve
from codegenie_node.ext import LOCKFILES, Manifest, parse_yaml_mapping, read_manifest, table

# npm's come first, since only they tell where each package lies.
_LOCKFILES = [name for manager in ("npm", *LOCKFILES) for name in LOCKFILES[manager]]
_KNOWN_BINS = {"next": "next/dist/bin/next", "tsx": "tsx/dist/cli.mjs"}


class Package(NamedTuple):
    manifest: Manifest
    folder: str
    """Where it lies in the image."""


def package_at(dockerfile: Dockerfile, folder: str) -> Package | None:
    """The nearest one at or above a folder of the image, as npm looks for it."""
    while not (path := dockerfile.source_of(resolve(folder, "package.json"))):
        if folder == "/":
            return None
        folder = posixpath.dirname(folder)
    return Package(read_manifest(dockerfile.snapshot, path), folder)


def lockfile_of(snapshot: Snapshot, manifest: Manifest) -> str | None:
    folders = (manifest.folder, "")
    paths = (posixpath.join(folder, name) for folder in folders for name in _LOCKFILES)
    return next((path for path in paths if path in snapshot), None)


def npm_entries(snapshot: Snapshot, lockfile: str | None) -> dict[str, Mapping[str, Any]]:
    """The `packages` of an npm lockfile; nothing for any other."""
    if not lockfile or not lockfile.endswith(".json"):
        return {}
    packages = table(parse_json_object(snapshot.text(lockfile), lockfile), "packages")
    return {path: entry for path, entry in packages.items() if path and isinstance(entry, dict)}


def is_plug_and_play(dockerfile: Dockerfile, package: Package) -> bool:
    snapshot = dockerfile.snapshot
    lockfile = lockfile_of(snapshot, package.manifest) or ""
    if not lockfile.endswith("yarn.lock") or "\n__metadata:" not in "\n" + snapshot.text(lockfile):
        return False
    path = lockfile.removesuffix("yarn.lock") + ".yarnrc.yml"
    linker = path in snapshot and parse_yaml_mapping(snapshot.text(path), path).get("nodeLinker")
    return (dockerfile.final.variables.get("YARN_NODE_LINKER") or linker or "pnp") == "pnp"


def program_file(dockerfile: Dockerfile, workdir: str, name: str) -> str | None:
    """The file behind a program that one of the project's packages provides."""
    package = package_at(dockerfile, workdir)
    if package is None:
        return None
    snapshot, found = dockerfile.snapshot, None
    lockfile = lockfile_of(snapshot, package.manifest)
    for path, entry in npm_entries(snapshot, lockfile).items():
        if path.rfind("node_modules/") == 0 and name in (bins := table(entry, "bin")):
            found = f"{path}/{bins[name]}"
    # @react-router/serve provides react-router-serve, and fastify-cli provides fastify.
    likely = {re.sub(r"^@|-cli$", "", d).replace("/", "-") for d in package.manifest.dependencies}
    if not found and name in likely:
        if name in _KNOWN_BINS:
            found = f"node_modules/{_KNOWN_BINS[name]}"
        elif not (lockfile or "").endswith(".yaml"):  # pnpm's are shell scripts, not links
            found = f"node_modules/.bin/{name}"
    return found and posixpath.relpath(resolve(package.folder, found), workdir)


def nodemon_runs_node(dockerfile: Dockerfile, workdir: str, words: list[str]) -> bool:
    """nodemon picks its program by the file's ending, and by settings of its own."""
    if not words or any(word.startswith("-") for word in words):
        return False
    places = (resolve(workdir, name) for name in ("nodemon.json", "package.json"))
    own, manifest = (
        dockerfile.snapshot.text(p) if p else "" for p in map(dockerfile.source_of, places)
    )
    settings = own or manifest.partition('"nodemonConfig"')[2]
    plain = posixpath.splitext(words[0])[1] in ("", ".js", ".mjs", ".cjs")
    return plain and not re.search(r'"(exec|execMap|env|nodeArgs)"\s*:', settings)
