"""npm behind the Node plugin's seam."""

import json
import re
from collections.abc import Iterable

from codegenie import Completed
from codegenie_node.ext import Download, Downloaded, PackageManager
from codegenie_npm.lockfile import read_lockfile
from codegenie_npm.sync import mismatches


def _download(download: Download) -> Completed:
    if NPM.lockfile_path(download.snapshot) is None:
        return download.run("install", "--ignore-scripts", "--no-package-lock")
    done = download.run("ci", "--ignore-scripts", "--prefer-offline")
    # A cached list of versions may be older than the version that is locked.
    stale = not done.ok and re.search("code (ETARGET|EUSAGE)", done.output)
    return download.run("ci", "--ignore-scripts", "--prefer-online") if stale else done


def _dependency_scripts(downloaded: Downloaded) -> Iterable[list[str]]:
    # npm's record of what it installed, which names each package that has such a script.
    record = downloaded.project / "node_modules/.package-lock.json"
    packages = json.loads(record.read_bytes())["packages"] if record.is_file() else {}
    names = {
        path.rpartition("node_modules/")[2]
        for path, package in packages.items()
        if package.get("hasInstallScript") and "node_modules/" in path
    }
    return [["npm", "rebuild", "--foreground-scripts", "--", *sorted(names)]] if names else []


NPM = PackageManager(
    name="npm",
    project_faults=re.compile(
        r"code (EUSAGE|ETARGET|EINTEGRITY|E404|ERESOLVE|EOVERRIDE|EBADENGINE|EBADPLATFORM|ENOENT"
        r"|EJSONPARSE|EINVALID\w+|ELOCKVERIFY|EUNSUPPORTEDPROTOCOL|EDUPLICATEWORKSPACE"
        r"|EBADDEVENGINES|ENOVERSIONS)\b|Invalid Version"
    ),
    editor="codegenie_npm.upgrade:NpmEditor",
    parse_lockfile=read_lockfile,
    mismatches=mismatches,
    toolchain=lambda _, tools: tools.npm,
    download=_download,
    dependency_scripts=_dependency_scripts,
)
