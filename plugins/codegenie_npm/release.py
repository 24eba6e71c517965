"""Getting the npm that a project asks for, or a sound stand-in."""

import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from codegenie import Job, Snapshot
from codegenie_node import ext
from codegenie_npm.lockfile import read_lockfile
from codegenie_npm.settings import script_policy
from codegenie_npm.versions import LOCKFILE, NPM_11, SHRINKWRAP, is_modern, lockfiles, version_for

_TOO_OLD = "<8"
_PLAIN_FORMAT = re.compile(r'"lockfileVersion"\s*:\s*[23]\b')
_seen_to_start: set[tuple[Path, str]] = set()


class _Unavailable(Exception):
    """Holds the end of a sentence about a release."""


def toolchain(snapshot: Snapshot, tools: ext.Tools) -> ext.Toolchain:
    version = version_for(snapshot, tools.node.npm_version)
    if is_modern(version) and lockfiles(snapshot)[:1] == [SHRINKWRAP]:
        summary = f"npm {version} ignores {SHRINKWRAP}"
        raise ext.StepFailed("no_tool", summary, f"Rename it to {LOCKFILE}.")
    try:
        return _release(version, tools)
    except _Unavailable as why:
        remark = f"in place of npm {version}, which {why}"
        return replace(_stand_in(snapshot, tools, version, str(why)), remark=remark)


def _stand_in(snapshot: Snapshot, tools: ext.Tools, version: str, why: str) -> ext.Toolchain:
    own = tools.node.npm_version
    if is_modern(version) and not is_modern(own) and not _is_plain(snapshot):
        summary = f"npm {version} {why}, and npm {own} would install this project differently"
        remedy = "Use a newer Node, or name another npm in `packageManager`."
        raise ext.StepFailed("no_tool", summary, remedy, patch_may_be_at_fault=False)
    try:
        return _release(NPM_11 if is_modern(own) and not is_modern(version) else own, tools)
    except _Unavailable:
        summary = f"npm {version} {why}"
        raise ext.StepFailed("no_tool", summary, patch_may_be_at_fault=False) from None


def _is_plain(snapshot: Snapshot) -> bool:
    """Whether the project has nothing that npm 12 treats in a way of its own."""
    text = snapshot.text(LOCKFILE) if LOCKFILE in snapshot else ""
    if not _PLAIN_FORMAT.search(text) or re.search('"has(InstallScript|Shrinkwrap)"', text):
        return False
    lockfile = read_lockfile(snapshot, LOCKFILE)
    sources = (p.source for p in lockfile.packages.values() if p.resolved not in lockfile.importers)
    fields = ext.read_manifest(snapshot).data.keys() & {"patchedDependencies", "packageExtensions"}
    return not fields and set(sources) <= {"registry"}


def _release(version: str, tools: ext.Tools) -> ext.Toolchain:
    node, settings = tools.node, script_policy(tools)
    if version == node.npm_version:
        return tools.npm_from(node.npm_folder, version, settings)
    if ext.satisfies(version, _TOO_OLD):
        raise _Unavailable("is too old")
    try:
        folder = tools.package(f"npm@{version}") / "node_modules/npm"
    except ext.StepFailed as failure:
        if re.search("code (E403|E404|ETARGET)", failure.output):
            raise _Unavailable("is not in the registry") from None
        raise
    found = tools.npm_from(folder, version, settings)
    needs = json.loads((folder / "package.json").read_bytes()).get("engines", {}).get("node", "*")
    if ext.satisfies(node.version, needs):
        return found
    # npm only warns of such a Node, so it is what the project's own install would use.
    if (folder, node.version) not in _seen_to_start and not _starts(found, tools):
        raise _Unavailable(f"does not run on Node {node.version}")
    _seen_to_start.add((folder, node.version))
    return replace(found, remark=f"which does not support Node {node.version}")


def _starts(npm: ext.Toolchain, tools: ext.Tools) -> bool:
    project = Path(tempfile.mkdtemp(dir=tools.scratch, prefix="trial-"))
    (project / ext.MANIFEST).write_text("{}")
    argv = [*npm.manager, "install", "--offline"]
    return tools.jail.run(
        Job(argv=argv, root=project, env=npm.environment, readable=npm.readable)
    ).ok
