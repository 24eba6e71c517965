"""The probe that listens to a test runner from inside its process."""

import json
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from codegenie_node.project.paths import TEST_PATH

WATCHER = Path(__file__).with_name("probe") / "watch"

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


@dataclass(frozen=True, kw_only=True)
class Watch:
    """What to observe of packages while the tests run. All are named as they are imported."""

    recorded: Sequence[str]
    """The project's calls into these are recorded."""
    followed: Sequence[str] = ()
    """Of these, it is noted whether they are loaded, and whether their code is called."""
    carriers: Sequence[str] = ()
    """Those of `recorded` that load a package of which the project has no call of its own."""
    capitals: Sequence[str] = ()
    """The names with a capital letter that the project calls, and does not just pass on."""
    modules: bool = False
    """Whether Node itself may have to load ES modules of the project's."""
    traced: Mapping[str, Sequence[Sequence[str]]] | None = None
    """For some calls, the parts of the result whose readers are wanted. This can upset tests."""


def place_watcher(probe: Path, watch: Watch, project: Path) -> Path:
    """Add the watcher to a probe, and return the folder that it writes to."""
    shutil.copytree(WATCHER, probe / WATCHER.name)
    plan = {**vars(watch), "root": str(project), "tests": TEST_PATH}
    (probe / WATCHER.name / "plan.json").write_text(json.dumps(plan))
    observed = probe.with_name("observed")
    observed.mkdir()
    return observed


def place_filter(probe: Path, files: Sequence[Path]) -> None:
    """Have a probe keep the runners to these test files."""
    (probe / "only.json").write_text(json.dumps(list(map(str, files))))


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
