"""Running Bun online, where no code or setting of the patch can act."""

import os

from codegenie import Completed, Snapshot
from codegenie_bun import bunfig
from codegenie_bun.document import BINARY, TEXT
from codegenie_node import ext

DEFAULT_TRUSTED = "node_modules/.default-trusted"
"""Bun's list of the packages whose scripts it runs unasked, which only Bun can print."""


def inputs(snapshot: Snapshot) -> set[str]:
    """Bun's settings, and the project's patches."""
    patches = ext.read_manifest(snapshot).strings("patchedDependencies").values()
    return {bunfig.BUNFIG, *map(os.path.normpath, patches)}


def install(download: ext.Download) -> Completed:
    locked = any(path in download.snapshot for path in (TEXT, BINARY))
    done = run(download, "--backend=copyfile", *(["--frozen-lockfile"] if locked else []))
    record = download.project / DEFAULT_TRUSTED
    if done.ok and record.parent.is_dir():
        listed = download.run("pm", "default-trusted")
        if not listed.ok:
            return listed
        record.write_bytes(listed.stdout)
    return done


def run(download: ext.Download, *flags: str) -> Completed:
    """Run `bun install`. It rewrites the skeleton's settings first.

    Bun's cache lasts for this one run: it serves by name and version, and never checks a hash.
    """
    ext.remove_settings_files(download.root, bunfig.BUNFIG, ".env", ".env.*")
    snapshot = download.snapshot
    settings = bunfig.layout(snapshot)
    if BINARY in snapshot and TEXT not in snapshot:
        settings["saveTextLockfile"] = False
    (download.project / bunfig.BUNFIG).write_text(bunfig.as_toml({"install": settings}))
    return download.run("install", "--ignore-scripts", "--no-progress", *flags)
