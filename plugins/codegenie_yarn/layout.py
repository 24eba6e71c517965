"""Where Berry puts a project's packages."""

import posixpath
import re
from typing import NamedTuple

from codegenie import Snapshot
from codegenie_node import ext
from codegenie_yarn import settings

LOADERS = (".pnp.cjs", ".pnp.js", ".pnp.loader.mjs", ".pnp.data.json")
"""Yarn 2 has the second name, unless the project is an ES module."""
_PLAIN_PATH = re.compile(r"(?!\.git(/|$))[\w.-]*\w(/[\w.-]*\w)*")


class Layout(NamedTuple):
    pnp: bool
    own_cache: bool
    """Whether the archives are in the project's folder, where they may be committed."""
    cache: str
    unplugged: str


def layout_of(snapshot: Snapshot, version: str) -> Layout:
    own = settings.inherited(snapshot)
    cache = _folder(snapshot, own.get("cacheFolder", ".yarn/cache"))
    shared = own.get("enableGlobalCache", not ext.satisfies(version, "<4")) is True
    return Layout(
        pnp=is_pnp(snapshot),
        own_cache=bool(cache) and not shared,
        cache=cache or ".yarn/cache",
        unplugged=_folder(snapshot, own.get("pnpUnpluggedFolder")) or ".yarn/unplugged",
    )


def is_pnp(snapshot: Snapshot) -> bool:
    linker = str(settings.effective(snapshot).get("nodeLinker", "pnp"))
    return (ext.expanded(linker) or "pnp") == "pnp"


def builds_by_default(snapshot: Snapshot, version: str) -> bool:
    by_version = ext.satisfies(version, "<4.14")
    return settings.inherited(snapshot).get("enableScripts", by_version) is True


def _folder(snapshot: Snapshot, setting: object) -> str | None:
    """None for one outside the project, and for one where packages would hide its other files."""
    folder = posixpath.normpath(setting) if isinstance(setting, str) else ""
    if not _PLAIN_PATH.fullmatch(folder) or folder in snapshot:
        return None
    inside = (path for path in snapshot.paths if path.startswith(f"{folder}/"))
    free = folder.startswith(".yarn/") or all(p.endswith((".zip", "/.gitignore")) for p in inside)
    return folder if free else None
