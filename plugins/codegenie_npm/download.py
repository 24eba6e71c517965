"""Running npm online, where nothing of the project's or of a dependency's can run."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path

from codegenie import Completed, Snapshot
from codegenie_node import ext
from codegenie_npm.versions import lockfiles

_PRELOADS = [Path(__file__).resolve().with_name(n) for n in ("only_git.cjs", "many_requests.cjs")]
_EXTENSIONS = (".npm-extension.mjs", ".npm-extension.cjs")


def inputs(snapshot: Snapshot) -> list[str]:
    """Patches, and the extension file, which npm hashes but does not load with scripts off."""
    patches = ext.read_manifest(snapshot).strings("patchedDependencies").values()
    extensions = ext.npmrc.layout(snapshot).get("extension-file", _EXTENSIONS)
    paths = map(posixpath.normpath, (*patches, *extensions))
    return [path for path in paths if not path.startswith(("../", "/"))]


def install(download: ext.Download) -> Completed:
    if not lockfiles(download.snapshot):
        return run(download, "install", "--no-package-lock")
    if download.private:  # `npm ci` refuses some lockfiles that npm has only just written
        return run(download, "install")
    done = run(download, "ci", "--prefer-offline")
    # A cached list of versions may be older than the version that is locked.
    stale = not done.ok and re.search("code (ETARGET|EUSAGE)", done.output)
    return run(download, "ci", "--prefer-online") if stale else done


def resolve(download: ext.Download) -> Completed:
    return run(download, "install", "--package-lock-only")


def run(download: ext.Download, *args: str) -> Completed:
    npm = download.toolchain
    node = ("node", *ext.npm_flags(), *(f"--require={path}" for path in _PRELOADS))
    guarded = replace(
        npm, manager=(*node, str(npm.bins[0] / "npm")), readable=(*npm.readable, *_PRELOADS)
    )
    return replace(download, toolchain=guarded).run(*args, "--ignore-scripts")
