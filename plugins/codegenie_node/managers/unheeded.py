"""The guard against a registry that a settings file names, but that does not count.

Such a line may be the patch's, so its registry is not asked. It may also be all that keeps a
private name from the public registry, so no other is asked in its place.
"""

import os
import re
from pathlib import Path

from codegenie import Snapshot
from codegenie.ext import one_line, run
from codegenie_node.project import local_files, npmrc
from codegenie_node.project.routes import Routes, routes_in, settings_files

_BLOCKED = f"{npmrc.UNUSABLE[0]}unheeded/"
Complaint = tuple[str, str]
"""What happened, and what to do."""


def blocked(base: Snapshot, checkout: Path, trusted: npmrc.Entries, scratch: Path) -> npmrc.Entries:
    """An address that leads nowhere, for each registry that only the checkout names."""
    entries = {}
    for path in settings_files(base):
        at_base = base.text_or_none(path)
        named = added(routes_in(local_files.on_disk(checkout / path), path), at_base, path)
        if not named or local_files.own_text(base, checkout, path):
            continue
        # Where a commit moves the base's registry, that one still serves the base's packages.
        uncommitted = added(named, local_files.at_head(checkout, path), path)
        moved = (named.keys() - uncommitted.keys()) & routes_in(at_base or "", path).keys()
        for key in sorted(not_in_use(named, trusted, scratch).keys() - moved):
            entries[key] = [f"{_BLOCKED}{Path(path).name}/"]
    return entries


def why_blocked(connection: npmrc.Entries) -> Complaint | None:
    routes = registries(connection).items()
    return next((complaint for route in routes if (complaint := against(*route))), None)


def against(key: str, url: str) -> Complaint | None:
    if not url.startswith(_BLOCKED):
        return None
    file = url.removeprefix(_BLOCKED).rstrip("/")
    return (
        f"the setting {one_line(key, 80)} in {file} is not the base's, so no registry was asked",
        "A patch could have written that line. Merge it first, or move it to your own settings. "
        f"If {file} is yours alone, list it in .git/info/exclude.",
    )


def registries(connection: npmrc.Entries) -> Routes:
    return {key: urls[-1] for key, urls in connection.items() if npmrc.REGISTRY_KEY.fullmatch(key)}


def added(named: Routes, before: str | None, path: str) -> Routes:
    old = routes_in(before or "", path) if named else {}
    return {key: url for key, url in named.items() if old.get(key) != url}


def not_in_use(named: Routes, trusted: npmrc.Entries, scratch: Path) -> Routes:
    """Without those that are in use anyway, and without scopes that have a registry that counts."""
    in_use = registries(trusted)
    usual = _plain(in_use["registry"]) if "registry" in in_use else None
    other = {
        key: url
        for key, url in named.items()
        if _plain(url) != usual and (key == "registry" or key not in in_use)
    }
    public = _plain(public_registry(scratch)) if other else ""  # what is there is no secret
    return {key: url for key, url in other.items() if not url or _plain(url) != public}


def _plain(url: str) -> str:
    """Without what two ways to write one registry may differ in."""
    return re.sub(r"^https?://([^/@]*@)?", "", url.lower()).rstrip("/")


def public_registry(scratch: Path) -> str:
    """npm's own default, whatever the settings say."""
    env = {k: v for k, v in os.environ.items() if not k.lower().startswith("npm_config_")}
    nowhere = [f"--{name}={scratch / name}" for name in ("userconfig", "globalconfig")]
    flags = [*nowhere, f"--prefix={scratch}", "--no-update-notifier", "--logs-max=0"]
    done = run(["npm", "config", "get", "registry", *flags], cwd=scratch, env=env)
    return done.stdout.decode(errors="replace").strip()
