"""A `node` that starts the project's Node, except for tools of ours that need a newer one."""

import json
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

# Managers hand process.execPath on to the scripts that they run. The test probe may have set it.
_POSE = "if (process.execPath === process.argv[0]) process.execPath = `${__dirname}/node`;\n"
# Tools such as npm-run-all start the manager with their own Node, and not with that on PATH.
_RELAY = """#!/usr/bin/env node
const words = [{program}, ...process.argv.slice(2)];
const {{ status }} = require("child_process").spawnSync("node", words, {{ stdio: "inherit" }});
process.exitCode = status === null ? 1 : status;
"""


def write_switch(
    shims: Path, older: Path, newer: Path, tools: Sequence[Path], programs: Mapping[str, Path]
) -> None:
    """Write `node` into `shims`. It is `newer` if an argument is at or under one of `tools`.

    `programs` are those of the tools that scripts learn of through a variable, by its name.
    """
    (shims / "pose.cjs").write_text(_POSE)
    patterns = " | ".join(f"{_quoted(path)} | {_quoted(path)}/*" for path in tools)
    start = f'exec {_quoted(newer)} --require {_quoted(shims / "pose.cjs")} "$@"'
    lines = ["#!/bin/sh", f"for word; do case $word in {patterns}) {start} ;; esac; done"]
    for variable, program in programs.items():
        relay = shims / f"{program.stem}.js"
        relay.write_text(_RELAY.format(program=json.dumps(str(program))))
        relay.chmod(0o755)
        lines.append(f'[ "${variable}" = {_quoted(program)} ] && {variable}={_quoted(relay)}')
    (shims / "node").write_text("\n".join([*lines, f'exec {_quoted(older)} "$@"\n']))
    (shims / "node").chmod(0o755)


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))
