"""Yarn behind the Node plugin's seam. The work is imported when it is needed, for a quick start."""

import re
from collections.abc import Iterable

from codegenie import Completed, Finding, Snapshot
from codegenie_node.ext import Checkout, Download, Lockfile, PackageManager, Toolchain, Tools, Tree


class Yarn(PackageManager):
    name = "yarn"
    editor = "codegenie_yarn.upgrade:YarnEditor"
    project_faults = re.compile(
        r"lockfile needs to be updated|Integrity check failed|Hashes don't match|Found incompatible"
        r"|Couldn't find any versions|Request failed \W*404|Response Code: 404"
        r"|refers to a non-exist|YN00(18|28|82)\b|Workspace not found"
        r"|YN0066(?!.*builtin<)"  # one of Yarn's own patches that doesn't apply is only a warning
    )

    def read_lockfile(self, snapshot: Snapshot) -> Lockfile | None:
        from codegenie_yarn import berry, classic
        from codegenie_yarn.entries import berry_version, read_entries

        if not (path := self.lockfile_path(snapshot)):
            return None
        text = snapshot.text(path)
        entries = read_entries(text, f"{snapshot.repository_path(path)} (in {snapshot.label[:12]})")
        read_graph = berry.read_graph if berry_version(text) else classic.read_graph
        return read_graph(snapshot, path, entries)

    def mismatches(self, snapshot: Snapshot, lockfile: Lockfile) -> Iterable[Finding]:
        from codegenie_yarn.sync import mismatches

        return mismatches(snapshot, lockfile)

    def toolchain(self, snapshot: Snapshot, tools: Tools) -> Toolchain:
        from codegenie_yarn.release import toolchain

        return toolchain(snapshot, tools)

    def download_inputs(self, snapshot: Snapshot) -> Iterable[str]:
        from codegenie_yarn.download import inputs

        return inputs(snapshot)

    def download(self, download: Download) -> Completed:
        from codegenie_yarn.download import install

        return install(download)

    def guard_settings(self, base: Snapshot, checkout: Checkout) -> None:
        from codegenie_yarn.offline import guard_settings

        guard_settings(base, checkout)

    def dependency_scripts(self, tree: Tree) -> Iterable[list[str]]:
        from codegenie_yarn.offline import dependency_scripts

        return dependency_scripts(tree)
