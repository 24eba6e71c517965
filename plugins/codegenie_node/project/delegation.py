"""Scripts that only hand their work to projects in subfolders, which get gates of their own."""

import re

from codegenie import Snapshot
from codegenie_node.project.lockfile import LOCKFILE_NAMES
from codegenie_node.project.manifest import MANIFEST, manifests
from codegenie_node.project.paths import is_sample, join

_MOVE = re.compile(r"cd ([\w./-]+)")
_MANAGER = re.compile(r"(?:[A-Z_]+=\w+ )*(?:npm|pnpm|yarn|bun)(?: [\w:./=-]+)*")
_FOLDER = re.compile(r" (?:--prefix|--cwd|--dir|-C)[ =]([\w./-]+)")


def only_delegates(snapshot: Snapshot, folder: str, command: str) -> bool:
    """As with `cd backend && npm test`, or `npm run build --prefix frontend`."""
    targets = []
    for part in (" ".join(part.split()) for part in re.split("&&|;", command)):
        if move := _MOVE.fullmatch(part):
            folder = join(folder, move[1])
        elif _MANAGER.fullmatch(part):
            targets.append(join(folder, named[1] if (named := _FOLDER.search(part)) else "."))
        else:
            return False
    return bool(targets) and all(_has_its_own_gate(snapshot, target) for target in targets)


def _has_its_own_gate(snapshot: Snapshot, folder: str) -> bool:
    if folder == "." or is_sample(f"{folder}/") or f"{folder}/{MANIFEST}" not in snapshot:
        return False
    locked = any(f"{folder}/{name}" in snapshot for name in LOCKFILE_NAMES)
    return locked and all(manifest.folder != folder for manifest in manifests(snapshot))
