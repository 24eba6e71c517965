"""Running pnpm online, where no code or setting of the patch can act."""

import json
import os
import re
from pathlib import Path

from codegenie import Completed, Snapshot
from codegenie.ext import decode, download_store
from codegenie_node import ext
from codegenie_pnpm import settings
from codegenie_pnpm.document import LOCKFILE
from codegenie_pnpm.release import as_variables
from codegenie_pnpm.version import major, wanted_major

_USERS_FOLDERS = ("~/.config", "~/Library/Preferences")
_ALWAYS = ("--ignore-scripts", "--ignore-pnpmfile", "--reporter=append-only")


def inputs(snapshot: Snapshot) -> set[str]:
    """pnpm's settings, and the patches that they name."""
    chosen = settings.effective(snapshot, wanted_major(snapshot))
    patches = ext.table(chosen, "patchedDependencies").values()
    return {ext.PNPM_WORKSPACE, *(os.path.normpath(str(path)) for path in patches)}


def install(download: ext.Download) -> Completed:
    lockfile = download.project / LOCKFILE
    if settings.has_several_lockfiles(download.snapshot):
        summary = "a lockfile for each workspace (sharedWorkspaceLockfile: false) is not supported"
        raise ext.StepFailed("unsupported_layout", summary)
    if not lockfile.exists():
        return run(download, "install", "--no-frozen-lockfile")
    # pnpm would miss the hooks that it must ignore, and fetch the tools of the first document.
    text = decode(lockfile.read_bytes()).rpartition("\n---\n")[2]
    lockfile.write_text(re.sub(r"(?m)^pnpmfileChecksum:.*\n", "", text))
    own_node = "runtime:" in text and ext.satisfies(download.toolchain.manager_version, ">=11.1")
    return run(download, "install", "--frozen-lockfile", *(["--no-runtime"] if own_node else []))


def run(download: ext.Download, *args: str) -> Completed:
    """Run a command that installs or resolves. It rewrites the skeleton's settings first."""
    _keep_only_layout(download)
    options = {"package_import_method": "copy", "side_effects_cache": "false"}
    version = download.toolchain.manager_version
    if major(version) >= 11:
        options |= {
            "trust_lockfile": "true",
            "prefer_symlinked_executables": "true",  # a link shows what a bin leads to
            "enable_global_virtual_store": "false",
            "fetch_retry_mintimeout": "1000",
            "fetch_retry_maxtimeout": "5000",
        }
    connection = _connection(download.tools)
    with download_store("pnpm") as store:
        options |= {"store_dir": str(store / "store"), "cache_dir": str(store / "metadata")}
        return download.run(
            *args,
            *_ALWAYS,
            home_files=ext.npmrc.as_file(connection),
            writable=[store],
            env=as_variables(options, version),
            secrets=ext.npmrc.secrets(connection),
        )


def _keep_only_layout(download: ext.Download) -> None:
    ext.remove_settings_files(download.root, ext.PNPM_WORKSPACE)
    layout = settings.layout(settings.workspace_file(download.snapshot))
    # Written in any case, so that pnpm does not look for one above the skeleton.
    (download.project / ext.PNPM_WORKSPACE).write_text(json.dumps({"packages": ["."]} | layout))
    path = download.project / ext.MANIFEST
    manifest = json.loads(path.read_bytes())
    manifest.pop("packageManager", None)
    ext.table(manifest, "devEngines").pop("packageManager", None)
    ext.table(manifest, "engines").pop("pnpm", None)
    if "pnpm" in manifest:
        manifest["pnpm"] = settings.layout(ext.table(manifest, "pnpm"))
    path.write_text(json.dumps(manifest, indent=2))


def _connection(tools: ext.Tools) -> ext.npmrc.Entries:
    """npm's, with what `pnpm login` stored and the registries in the base's settings."""
    own: ext.npmrc.Entries = {}
    for folder in filter(None, (*_USERS_FOLDERS, os.environ.get("XDG_CONFIG_HOME"))):
        for name in ("rc", "auth.ini"):
            if (path := Path(folder, "pnpm", name).expanduser()).is_file():
                own |= ext.npmrc.parse_npmrc(decode(path.read_bytes()))
    at_base = settings.registries(tools.base)
    return ext.npmrc.connection_in(own) | tools.connection | ext.npmrc.connection_in(at_base)
