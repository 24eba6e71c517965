"""Running Bun online, where no code or setting of the patch can act."""

import math
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from codegenie import Completed, Snapshot
from codegenie_bun import bunfig
from codegenie_bun.document import BINARY, TEXT
from codegenie_node import ext

DEFAULT_TRUSTED = "node_modules/.default-trusted"
"""Bun's list of the packages whose scripts it runs unasked, which only Bun can print."""
_PATIENT = Path(__file__).resolve().with_name("patient.cjs")
_PATIENCE_S = 60
_GAVE_UP = 124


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
    return _patiently(download, "install", "--ignore-scripts", "--no-progress", *flags)


def _patiently(download: ext.Download, *args: str) -> Completed:
    """Raises StepFailed if Bun hears nothing for as long as npm's `fetch-timeout` allows."""
    tools, toolchain = download.tools, download.toolchain
    given = tools.connection.get("fetch-timeout", [""])[-1]
    seconds = math.ceil(int(given) / 1000) if given.isdecimal() else _PATIENCE_S
    watched = replace(
        toolchain,
        manager=("node", str(_PATIENT), str(seconds)),
        readable=(_PATIENT, *toolchain.readable),
    )
    done = replace(download, toolchain=watched).run(*args)
    if done.exit_code == _GAVE_UP:
        urls = [urls[0] for key, urls in tools.connection.items() if key.endswith("registry")]
        hosts = sorted({urlsplit(url).netloc.rpartition("@")[2] for url in urls})
        hosts += [] if "registry" in tools.connection else ["the public registry"]
        raise ext.StepFailed(
            "registry_unreachable",
            f"Bun waited {seconds} s for an answer from {' or '.join(hosts)}",
            "If it is only slow, set npm's fetch-timeout to more milliseconds.",
            patch_may_be_at_fault=False,
        )
    return done
