"""The probe that listens to a test runner from inside its process."""

import json
import shlex
import shutil
from pathlib import Path

# For scripts that set NODE_OPTIONS themselves. Under Node's permission model the probe can't load.
_NODE_SHIM = """#!/bin/sh
option={option}
case " $* $NODE_OPTIONS " in
*" --permission "* | *" --experimental-permission "*) NODE_OPTIONS=${{NODE_OPTIONS#"$option"}} ;;
*"$option"*) ;;
*)
  case "${{NODE_OPTIONS+set}}:$PATH" in
  set*:{folder}:*) NODE_OPTIONS="$option $NODE_OPTIONS" ;;
  esac ;;
esac
exec {node} "$@"
"""


def place_probe(probe: Path, node: Path, keep_going: bool) -> str:
    """Copy the probe to where a jail may read it, and return the option that loads it."""
    shim = probe / "bin/node"
    shim.parent.mkdir(parents=True)
    for source in Path(__file__).with_name("probe").glob("*.cjs"):
        shutil.copyfile(source, probe / source.name)
    if keep_going:
        (probe / "keep-going").touch()
    option = f"--require {json.dumps(str(probe / 'preload.cjs'), ensure_ascii=False)}"
    parts = {"option": option, "folder": shim.parent, "node": node}
    shim.write_text(_NODE_SHIM.format_map({k: shlex.quote(str(v)) for k, v in parts.items()}))
    shim.chmod(0o755)
    watcher = shim.with_name("watch-bun-test")
    start = shlex.join([str(node), str(probe / "bun-test.cjs")])
    watcher.write_text(f'#!/bin/sh\nexec {start} "$@"\n')
    watcher.chmod(0o755)
    return option
