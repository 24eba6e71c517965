"""Running a release of pnpm or Yarn that was taken from the registry."""

import json
import re
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path

from codegenie import Snapshot
from codegenie.ext import one_line
from codegenie_node.managers.toolchain import StepFailed, Toolchain, Tools
from codegenie_node.managers.two_nodes import write_switch
from codegenie_node.project.manifest import read_manifest
from codegenie_node.project.semver import satisfies

EXACT_VERSION = r"\d{1,9}\.\d{1,9}\.\d{1,9}(?:-[0-9A-Za-z.-]+?)?"


def declared_version(snapshot: Snapshot, name: str) -> str | None:
    """The version in `packageManager`, if that names this manager."""
    field = str(read_manifest(snapshot).data.get("packageManager", ""))
    if not field.startswith(f"{name}@"):
        return None
    if match := re.fullmatch(rf"{name}@v?({EXACT_VERSION})(?:\+[\w.+/=-]+)?", field):
        return match[1]
    summary = f"packageManager must name an exact version, and not {one_line(field, 80)}"
    raise StepFailed("no_tool", summary)


def release_toolchain(
    tools: Tools, package: str, version: str, scripts: Mapping[str, str], env: Mapping[str, str]
) -> Toolchain:
    """`scripts` maps each command for PATH to its file in the package; the first is the manager."""
    installed = tools.package(f"{package}@{version}")
    folder = installed / "node_modules" / package
    needs = json.loads((folder / "package.json").read_bytes()).get("engines", {}).get("node", "*")
    nodes = (tools.node, tools.node.for_tools)
    node = next((n for n in nodes if satisfies(n.version.partition("-")[0], needs)), None)
    if node is None:
        summary = f"{package} {version} needs Node {needs}, and this is Node {nodes[1].version}"
        raise StepFailed("no_tool", summary, patch_may_be_at_fault=False)
    shims = Path(tempfile.mkdtemp(dir=tools.scratch, prefix="bin-"))
    manager, starter = folder / next(iter(scripts.values())), node.executable
    if node is not tools.node:
        write_switch(shims, tools.npm.node, node.executable, [folder], {"npm_execpath": manager})
        starter = shims / "node"
    for command, script in scripts.items():
        start = shlex.join([str(starter), str(folder / script)])
        (shims / command).write_text(f'#!/bin/sh\nexec {start} "$@"\n')
        (shims / command).chmod(0o755)
    return Toolchain(
        manager=("node", str(manager)),
        manager_version=version,
        bins=(shims, *tools.npm.bins),
        readable=(shims, installed, *tools.npm.readable),
        env={**tools.npm.env, **env},
    )
