"""Which release of Bun runs a project, and where it comes from."""

import json
import platform
import re
import shlex
import tempfile
from pathlib import Path

from codegenie import Snapshot
from codegenie.ext import one_line
from codegenie_bun.document import BINARY, TEXT
from codegenie_node import ext

PINNED = ("1.1.45", "1.2.23", "1.3.14", "1.5.0")
BINARY_HEADER = b"#!/usr/bin/env bun\nbun-lockfile-format-v0\n"
_VERSION_FILE = ".bun-version"
# While the tests run, their probe has `watch-bun-test` on PATH.
_SHIM = """#!/bin/sh
for word; do
  case $word in
  --bun | -b | --smol | --env-file=* | --config=*) continue ;;
  test) command -v watch-bun-test >/dev/null && exec watch-bun-test {bun} "$@" ;;
  esac
  break
done
exec {bun} "$@"
"""
# `npm exec` would first read the manifests, and refuses overrides that Bun accepts.
_SHELL = """
const PATH = `${process.cwd()}/node_modules/.bin:${process.env.PATH}`;
const options = { shell: true, stdio: 'inherit', env: { ...process.env, PATH } };
process.exitCode = require('child_process').spawnSync(process.argv[1], options).status ?? 1;
"""
_ENV = {
    "DO_NOT_TRACK": "1",
    "BUN_RUNTIME_TRANSPILER_CACHE_PATH": "0",
    "BUN_INSTALL_GLOBAL_STORE": "0",  # or node_modules would hold links into Bun's cache
}


def toolchain(snapshot: Snapshot, tools: ext.Tools) -> ext.Toolchain:
    return toolchain_of(choose_version(snapshot), tools)


def toolchain_of(wanted: str, tools: ext.Tools) -> ext.Toolchain:
    """The `bun` package has only a script that finds the program, so it is passed over."""
    package = platform_package(wanted, tools.node.platform, platform.libc_ver()[0])
    installed = tools.package(f"{package}@{wanted}")
    folder = installed / "node_modules" / package
    bins = Path(tempfile.mkdtemp(dir=tools.scratch, prefix="bin-"))
    (bins / "bunx").symlink_to(program := folder / "bin/bun")
    (bins / "bun").write_text(_SHIM.format(bun=shlex.quote(str(program))))
    (bins / "bun").chmod(0o755)
    return ext.Toolchain(
        manager=("bun",),
        manager_version=json.loads((folder / ext.MANIFEST).read_bytes())["version"],
        shell=("node", "--eval", _SHELL, "--"),
        bins=(bins, *tools.npm.bins),
        readable=(bins, installed, *tools.npm.readable),
        env={**tools.npm.env, **_ENV},
    )


def platform_package(wanted: str, node_platform: str, libc: str) -> str:
    system, _, machine = node_platform.replace("arm64", "aarch64").partition("-")
    if system not in ("linux", "darwin") or machine not in ("x64", "aarch64"):
        summary = f"there is no build of Bun for {node_platform}"
        raise ext.StepFailed("no_tool", summary, patch_may_be_at_fault=False)
    musl = "-musl" if system == "linux" and libc != "glibc" else ""
    # Before 1.4, only the baseline build runs on a processor without AVX2.
    baseline = "-baseline" if machine == "x64" and not ext.intersects(wanted, ">=1.4") else ""
    return f"@oven/bun-{system}-{machine}{musl}{baseline}"


def choose_version(snapshot: Snapshot) -> str:
    """A version, or the project's range where no pinned release is in it."""
    wanted = ext.declared_version(snapshot, "bun") or _range(snapshot)
    if not ext.intersects(wanted, f">={PINNED[0]}"):
        return PINNED[0]  # older ones can't write a lockfile without installing
    default = PINNED.index(default_version(snapshot))
    nearest = (*PINNED[default:], *reversed(PINNED[:default]))
    return next((version for version in nearest if ext.satisfies(version, wanted)), wanted)


def default_version(snapshot: Snapshot) -> str:
    """One that writes the lockfile as it is, so that the project's own Bun still reads it."""
    if TEXT in snapshot:
        text = snapshot.text(TEXT)
        if re.search(r'"lockfileVersion"\s*:\s*0\b', text):
            return PINNED[0]
        if re.search(r'"lockfileVersion"\s*:\s*1\b', text):
            return PINNED[2] if '"configVersion"' in text else PINNED[1]
    elif BINARY in snapshot:
        return binary_version(snapshot.read(BINARY))
    return PINNED[-1]


def binary_version(lockfile: bytes) -> str:
    """The byte after the header is the number of the format."""
    return PINNED[0] if lockfile.removeprefix(BINARY_HEADER)[:1] < b"\x03" else PINNED[1]


def _range(snapshot: Snapshot) -> str:
    manifest = ext.read_manifest(snapshot)
    declared = ext.table(manifest.data, "devEngines", "packageManager")
    in_file = (snapshot.text_or_none(_VERSION_FILE) or "").strip()
    places = {
        _VERSION_FILE: in_file.removeprefix("bun-").removeprefix("v"),
        "devEngines": declared.get("version") if declared.get("name") == "bun" else "",
        "engines.bun": manifest.strings("engines").get("bun"),
    }
    place, wanted = next(((k, str(v)) for k, v in places.items() if v), ("", "*"))
    if wanted in ("latest", "canary"):
        return PINNED[-1]
    spec = ext.parse_spec(wanted)
    if spec.kind != "range" or spec.alias:
        summary = f"{place} must name a version of Bun, and not {one_line(wanted, 80)}"
        raise ext.StepFailed("no_tool", summary)
    return spec.target
