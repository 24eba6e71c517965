"""Which version of Yarn a project asks for."""

import re

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_yarn import settings
from codegenie_yarn.lockfile import LOCKFILE, berry_version

CLASSIC = "1.22.22"
NEWEST = "4.18.1"
_BY_LOCKFILE = {4: "2.4.3", 5: "3.1.1", 6: "3.8.7", 8: "4.12.0", 9: "4.14.1"}


def choose_version(snapshot: Snapshot) -> str:
    """A committed release is never run, but its file's name tells the version."""
    text = snapshot.text(LOCKFILE) if LOCKFILE in snapshot else ""
    written_by = berry_version(text)
    committed = str(settings.committed(snapshot).get("yarnPath", ""))
    named = re.search(rf"yarn-({ext.EXACT_VERSION})\.c?js$", committed)
    version = ext.declared_version(snapshot, "yarn") or (named[1] if named else None)
    if version is None:
        return _BY_LOCKFILE.get(written_by, NEWEST) if written_by else CLASSIC
    if text.strip() and is_classic(version) == bool(written_by):
        raise ext.StepFailed("no_tool", f"{LOCKFILE} is not in the format of Yarn {version}")
    # Releases before 1.22 lack switches and checks that the download rests on.
    return CLASSIC if is_classic(version) and not version.startswith("1.22.") else version


def is_classic(version: str) -> bool:
    return version.startswith(("0.", "1."))


def uses_berry(snapshot: Snapshot) -> bool:
    """Also for a project whose version can't be run."""
    try:
        return not is_classic(choose_version(snapshot))
    except ext.StepFailed:
        return settings.BERRY in snapshot
