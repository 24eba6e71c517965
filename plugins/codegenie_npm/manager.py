"""npm behind the Node plugin's seam."""

import json
import re
from collections.abc import Iterable

from codegenie_node import ext
from codegenie_npm import download
from codegenie_npm.lockfile import read_lockfile
from codegenie_npm.release import toolchain
from codegenie_npm.settings import release_age
from codegenie_npm.sync import mismatches
from codegenie_npm.versions import lockfiles

_FOLDER_SCRIPTS = {"preinstall", "install", "postinstall", "prepare"}


def _dependency_scripts(downloaded: ext.Downloaded) -> Iterable[list[str]]:
    """npm itself decides which of these `allowScripts` lets run, and which fail the install."""
    snapshot = downloaded.snapshot
    # npm's record of what it installed, which names each package that has such a script.
    record = downloaded.project / "node_modules/.package-lock.json"
    packages = json.loads(record.read_bytes())["packages"] if record.is_file() else {}
    workspaces = {manifest.path for manifest in ext.manifests(snapshot)}

    def is_folder_with_scripts(target: str) -> bool:
        """The record can't tell, since the download saw these manifests without their scripts."""
        path = f"{target}/{ext.MANIFEST}"
        if path in workspaces or path not in snapshot:
            return False
        return bool(ext.read_manifest(snapshot, path).scripts.keys() & _FOLDER_SCRIPTS)

    names = {
        path.rpartition("node_modules/")[2]
        for path, package in packages.items()
        if "node_modules/" in path
        if package.get("hasInstallScript")
        or package.get("resolved", "").startswith("git")  # a strict install counts its `prepare`
        or (package.get("link") and is_folder_with_scripts(package.get("resolved", "")))
    }
    return [["npm", "rebuild", "--foreground-scripts", "--", *sorted(names)]] if names else []


NPM = ext.PackageManager(
    name="npm",
    project_faults=re.compile(
        r"code (EUSAGE|ETARGET|EINTEGRITY|E404|ERESOLVE|EOVERRIDE|EBADENGINE|EBADPLATFORM|ENOENT"
        r"|EJSONPARSE|EINVALID\w+|ELOCKVERIFY|EUNSUPPORTEDPROTOCOL|EDUPLICATEWORKSPACE"
        r"|EBADDEVENGINES|ENOVERSIONS|EALLOW\w+|EPATCH\w+|E(NPM)?EXTENSION\w+)\b|Invalid Version"
    ),
    editor="codegenie_npm.upgrade:NpmEditor",
    lockfiles=lockfiles,
    parse_lockfile=read_lockfile,
    mismatches=mismatches,
    toolchain=toolchain,
    download_inputs=download.inputs,
    download=download.install,
    resolve=download.resolve,
    dependency_scripts=_dependency_scripts,
    release_age=release_age,
)
