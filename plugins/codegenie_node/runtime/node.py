"""Finding the user's Node and npm, behind whatever version manager."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from codegenie import CodegenieError
from codegenie.ext import BinaryNotFound, run, tail

_ASK = "JSON.stringify([process.execPath, process.versions.node, process.platform, process.arch])"
# The first can run the project's code, and the second makes Node start three times slower.
_LEFT_OUT = ("NODE_OPTIONS", "NODE_EXTRA_CA_CERTS")
_REMEDY = "Install Node.js 18 or later with its npm, and put it on PATH (with nvm: `nvm use`)."


@dataclass(frozen=True)
class Node:
    executable: Path
    version: str
    platform: str
    npm_folder: Path
    npm_version: str

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def prefix(self) -> Path:
        return self.executable.parent.parent


def find_node(project: Path) -> Node:
    """The Node that runs in `project`. Shims such as Volta's choose by folder."""
    env = {name: value for name, value in os.environ.items() if name not in _LEFT_OUT}
    try:
        done = run(["node", "-p", _ASK], cwd=project, env=env, timeout_s=120)
        executable, version, system, machine = json.loads(done.stdout.splitlines()[-1])
    except BinaryNotFound:
        raise CodegenieError("Node.js is not on PATH.", _REMEDY) from None
    except (ValueError, IndexError):
        raise CodegenieError(f"`node` does not run:\n{tail(done.output, 5)}", _REMEDY) from None
    real = Path(executable).resolve()
    on_path = Path(shutil.which("npm") or "/").resolve().parent.parent
    for folder in (on_path, real.parent.parent / "lib/node_modules/npm"):
        if (folder / "bin/npm-cli.js").is_file():
            npm_version = json.loads((folder / "package.json").read_bytes())["version"]
            return Node(real, version, f"{system}-{machine}", folder, npm_version)
    raise CodegenieError(f"There is no npm beside {real}.", _REMEDY)
