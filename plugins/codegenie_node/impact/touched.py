"""A quick way to tell that a patch can't have moved a package."""

import posixpath

from codegenie import GateContext
from codegenie_node.managers.protocol import SETTINGS_FILES
from codegenie_node.project.lockfile import LOCKFILE_NAMES
from codegenie_node.project.manifest import MANIFEST

_DECIDING = LOCKFILE_NAMES | {MANIFEST, *SETTINGS_FILES}


def may_move_packages(context: GateContext) -> bool:
    paths = (path for change in context.changes for path in (change.old, change.new) if path)
    return any(posixpath.basename(path) in _DECIDING for path in paths)
