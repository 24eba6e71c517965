"""Which npm a project gets, and so which of its lockfiles counts."""

import os
import re
from functools import cache
from pathlib import Path

from codegenie import CodegenieError, Snapshot
from codegenie_node import ext

LOCKFILE, SHRINKWRAP = "package-lock.json", "npm-shrinkwrap.json"
NPM_10, NPM_11, NPM_12 = "10.9.11", "11.21.3", "12.2.3"
_FORMAT_4 = re.compile(r'"lockfileVersion"\s*:\s*4\b')


def asked_for(snapshot: Snapshot) -> str | None:
    """The version or range in `packageManager`, or else in `devEngines`."""
    data = ext.read_manifest(snapshot).data
    name, _, version = str(data.get("packageManager")).partition("+")[0].partition("@")
    listed = ext.table(data, "devEngines").get("packageManager")
    engines = [e for e in (listed if isinstance(listed, list) else [listed]) if isinstance(e, dict)]
    named = [(name, version), *((e.get("name"), e.get("version")) for e in engines)]
    ranges = (v for n, v in named if n == "npm" and v and isinstance(v, str) and ext.is_range(v))
    return next(ranges, None)


def version_for(snapshot: Snapshot, own: str) -> str:
    """The user's `own`, if that is what the project asks for."""
    wanted = asked_for(snapshot) or "*"
    # An older npm installs such a lockfile without its patches, and says nothing.
    if ext.intersects(wanted, ">=12") and not is_modern(own) and _has_format_4(snapshot):
        known = [NPM_12]
    elif wanted == "*":
        return own
    else:
        known = [own, NPM_11, NPM_10, NPM_12]
    exact = wanted.removeprefix("v")
    lowest = sorted(ext.lowest_versions(wanted), key=ext.version_key, reverse=True)
    return next((v for v in (*known, exact, *lowest) if ext.satisfies(v, wanted)), own)


def is_modern(version: str) -> bool:
    """npm 12 reads no shrinkwrap, applies patches, and runs only the scripts that are allowed."""
    return int(version.partition(".")[0]) >= 12


def ignores_shrinkwraps(snapshot: Snapshot) -> bool:
    own = _own_version(os.environ.get("PATH"))
    return is_modern(version_for(snapshot, own))


def lockfiles(snapshot: Snapshot) -> list[str]:
    """Both, if others who work on the project may well have an npm that reads the other."""
    found = [path for path in (SHRINKWRAP, LOCKFILE) if path in snapshot]
    if len(found) < 2:
        return found
    wanted = asked_for(snapshot) or "*"
    either = ext.intersects(wanted, "<12") and ext.intersects(wanted, ">=12")
    found = found[::-1] if ignores_shrinkwraps(snapshot) else found
    return found if either else found[:1]


def _has_format_4(snapshot: Snapshot) -> bool:
    return LOCKFILE in snapshot and bool(_FORMAT_4.search(snapshot.text(LOCKFILE)))


@cache
def _own_version(_search_path: str | None) -> str:
    try:
        return ext.find_node(Path.cwd()).npm_version
    except CodegenieError:
        return NPM_11  # a scan needs no Node
