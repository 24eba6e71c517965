"""pnpm behind the Node plugin's seam. The work is imported when it is needed, for a quick start."""

import re
from collections.abc import Iterable
from pathlib import Path

from codegenie import Completed, Finding, Snapshot
from codegenie_node.ext import Checkout, Download, Lockfile, PackageManager, Toolchain, Tools, Tree


class Pnpm(PackageManager):
    name = "pnpm"
    editor = "codegenie_pnpm.upgrade:PnpmEditor"
    project_faults = re.compile(
        r"ERR_PNPM_(OUTDATED_LOCKFILE|\w*LOCKFILE_\w+|BROKEN_LOCKFILE|NO_MATCHING_VERSION\w*"
        r"|FETCH_404|TARBALL_INTEGRITY|UNSUPPORTED_(ENGINE|PLATFORM)|\w*PATCH\w*|CATALOG_\w+"
        r"|WORKSPACE_PKG_NOT_FOUND|LINKED_PKG_DIR_NOT_FOUND|PEER_DEP_ISSUES|INVALID_\w+"
        r"|UNEXPECTED_PKG_CONTENT_IN_STORE|SPEC_NOT_SUPPORTED\w+)\b"
    )

    def read_lockfile(self, snapshot: Snapshot) -> Lockfile | None:
        from codegenie_pnpm.lockfile import read_lockfile

        path = self.lockfile_path(snapshot)
        return read_lockfile(snapshot, path) if path else None

    def mismatches(self, snapshot: Snapshot, lockfile: Lockfile) -> Iterable[Finding]:
        from codegenie_pnpm.sync import mismatches

        return mismatches(snapshot, lockfile)

    def toolchain(self, snapshot: Snapshot, tools: Tools) -> Toolchain:
        from codegenie_pnpm.release import toolchain

        return toolchain(snapshot, tools)

    def download_inputs(self, snapshot: Snapshot) -> Iterable[str]:
        from codegenie_pnpm.download import inputs

        return inputs(snapshot)

    def download(self, download: Download) -> Completed:
        from codegenie_pnpm.download import install

        return install(download)

    def relocate(self, tree: Tree, origin: Path) -> None:
        from codegenie_pnpm.offline import relocate

        relocate(tree, origin)

    def relink(self, tree: Tree) -> None:
        from codegenie_pnpm.offline import relink

        relink(tree)

    def guard_settings(self, base: Snapshot, checkout: Checkout) -> None:
        from codegenie_pnpm.offline import guard_settings

        guard_settings(base, checkout)

    def dependency_scripts(self, tree: Tree) -> Iterable[list[str]]:
        from codegenie_pnpm.offline import dependency_scripts

        return dependency_scripts(tree)
