"""Installing with npm."""

import json
import re
from collections.abc import Iterable

from codegenie import Completed, Finding, Snapshot
from codegenie_node.ext import Download, Lockfile, PackageManager, Toolchain, Tools, Tree


class Npm(PackageManager):
    name = "npm"
    editor = "codegenie_npm.upgrade:NpmEditor"
    project_faults = re.compile(
        r"code (EUSAGE|ETARGET|EINTEGRITY|E404|ERESOLVE|EOVERRIDE|EBADENGINE|EBADPLATFORM|ENOENT"
        r"|EJSONPARSE|EINVALID\w+|ELOCKVERIFY|EUNSUPPORTEDPROTOCOL|EDUPLICATEWORKSPACE"
        r"|EBADDEVENGINES|ENOVERSIONS)\b|Invalid Version"
    )

    def read_lockfile(self, snapshot: Snapshot) -> Lockfile | None:
        from codegenie_npm.lockfile import read_lockfile

        path = self.lockfile_path(snapshot)
        return read_lockfile(snapshot, path) if path else None

    def mismatches(self, snapshot: Snapshot, lockfile: Lockfile) -> Iterable[Finding]:
        from codegenie_npm.sync import mismatches

        return mismatches(snapshot, lockfile)

    def toolchain(self, snapshot: Snapshot, tools: Tools) -> Toolchain:
        return tools.npm

    def download_inputs(self, snapshot: Snapshot) -> Iterable[str]:
        return ()

    def download(self, download: Download) -> Completed:
        if self.lockfile_path(download.snapshot) is None:
            return download.run("install", "--ignore-scripts", "--no-package-lock")
        done = download.run("ci", "--ignore-scripts", "--prefer-offline")
        # A cached list of versions may be older than the version that is locked.
        stale = not done.ok and re.search("code (ETARGET|EUSAGE)", done.output)
        return download.run("ci", "--ignore-scripts", "--prefer-online") if stale else done

    def dependency_scripts(self, tree: Tree) -> Iterable[list[str]]:
        # npm's record of what it installed, which names each package that has such a script.
        record = tree.pristine.project / "node_modules/.package-lock.json"
        packages = json.loads(record.read_bytes())["packages"] if record.is_file() else {}
        names = {
            path.rpartition("node_modules/")[2]
            for path, package in packages.items()
            if package.get("hasInstallScript") and "node_modules/" in path
        }
        return [["npm", "rebuild", "--foreground-scripts", "--", *sorted(names)]] if names else []
