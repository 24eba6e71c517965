"""Running pnpm online, where no code or setting of the patch can act."""

import json
import os
import re

from codegenie import Completed, Snapshot
from codegenie.ext import download_store
from codegenie_node import ext
from codegenie_pnpm import connection, settings
from codegenie_pnpm.release import as_variables
from codegenie_pnpm.version import major, wanted_major

# The watchdog can't see into pnpm 12, which is native. Its nine tries must end in two minutes.
_FETCH_TIMEOUT_MS = "11000"
_ALWAYS = ("--ignore-scripts", "--ignore-pnpmfile", "--reporter=append-only")


def inputs(snapshot: Snapshot) -> set[str]:
    """pnpm's settings, the patches that they name, and the workspaces' own lockfiles."""
    chosen = settings.effective(snapshot, wanted_major(snapshot))
    patches = ext.table(chosen, "patchedDependencies").values()
    paths = (os.path.normpath(str(path)) for path in patches)
    return {ext.PNPM_WORKSPACE, *paths, *settings.lockfiles(snapshot)}


def install(download: ext.Download) -> Completed:
    texts = []
    for path in settings.lockfiles(download.snapshot):
        # pnpm would miss the hooks that it must ignore, and fetch the tools of the first document.
        texts.append(download.snapshot.text(path).rpartition("\n---\n")[2])
        (download.project / path).write_text(re.sub(r"(?m)^pnpmfileChecksum:.*\n", "", texts[-1]))
    text = "".join(texts)
    if not texts:
        return run(download, "install", "--no-frozen-lockfile")
    own_node = "runtime:" in text and ext.satisfies(download.toolchain.manager_version, ">=11.1")
    return run(download, "install", "--frozen-lockfile", *(["--no-runtime"] if own_node else []))


def resolve(download: ext.Download) -> Completed:
    return run(download, "install", "--lockfile-only", "--no-frozen-lockfile")


def run(download: ext.Download, *args: str) -> Completed:
    """Run a command that installs or resolves. It rewrites the skeleton's settings first."""
    _keep_only_layout(download)
    options = {"package_import_method": "copy", "side_effects_cache": "false"}
    version = download.toolchain.manager_version
    if major(version) >= 11:
        options |= {
            "trust_lockfile": "true",
            "minimum_release_age": "0",  # the planner applies it, with the project's exemptions
            "enable_global_virtual_store": "false",
        }
        # These are no longer read from .npmrc.
        fetching = {k: v[0] for k, v in download.tools.connection.items() if k.startswith("fetch-")}
        options |= {key.replace("-", "_"): value for key, value in fetching.items()}
    if major(version) >= 12:
        options.setdefault("fetch_timeout", _FETCH_TIMEOUT_MS)
    with download_store("pnpm") as store:
        options |= {"store_dir": str(store / "store"), "cache_dir": str(store / "metadata")}
        return download.run(*args, *_ALWAYS, writable=[store], env=as_variables(options, version))


def _keep_only_layout(download: ext.Download) -> None:
    ext.remove_settings_files(download.root, ext.PNPM_WORKSPACE)
    layout = settings.layout(settings.workspace_file(download.snapshot))
    if settings.has_several_lockfiles(download.snapshot):
        layout["sharedWorkspaceLockfile"] = False
    if major(download.toolchain.manager_version) >= 11:
        layout |= connection.beyond_npm(download.tools)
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
