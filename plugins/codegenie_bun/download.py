"""Running Bun online, where no code or setting of the patch can act."""

import os
from dataclasses import replace
from pathlib import Path

from codegenie import Completed, Snapshot
from codegenie.ext import tail
from codegenie_bun import bunfig, registries
from codegenie_bun.document import BINARY, TEXT
from codegenie_node import ext

DEFAULT_TRUSTED = "node_modules/.default-trusted"
"""Bun's list of the packages whose scripts it runs unasked, which only Bun can print."""
_PATIENT = Path(__file__).resolve().with_name("patient.cjs")
_GAVE_UP = 124


def inputs(snapshot: Snapshot) -> set[str]:
    """Bun's settings, and the project's patches."""
    patches = ext.read_manifest(snapshot).strings("patchedDependencies").values()
    return {bunfig.BUNFIG, *map(os.path.normpath, patches)}


def install(download: ext.Download) -> Completed:
    snapshot = download.snapshot
    registries.refuse_strange_hosts(download)
    if TEXT in snapshot:
        text = registries.with_addresses(snapshot.text(TEXT), download.tools.connection)
        (download.project / TEXT).write_text(text, encoding="utf-8")
    locked = TEXT in snapshot or BINARY in snapshot
    done = run(download, "--backend=copyfile", *(["--frozen-lockfile"] if locked else []))
    record = download.project / DEFAULT_TRUSTED
    if done.ok and record.parent.is_dir():
        listed = download.run("pm", "default-trusted")
        if not listed.ok:
            return listed
        record.write_bytes(listed.stdout)
    return done


def resolve(download: ext.Download) -> Completed:
    return run(download, "--lockfile-only")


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
    watched = replace(
        toolchain,
        manager=("node", str(_PATIENT)),
        readable=(_PATIENT, *toolchain.readable),
    )
    connection = registries.with_exact_credentials(ext.npmrc.with_hosts(tools.connection))
    done = replace(download, toolchain=watched).run(*args, home_files=ext.npmrc.as_file(connection))
    if done.exit_code == _GAVE_UP:
        named = registries.registries(tools.connection)
        hosts = sorted(registries.hosts(named.values()))
        hosts += [] if "" in named else ["the public registry"]
        raise ext.StepFailed(
            "registry_unreachable",
            f"{tail(done.output, 1).strip()} for an answer from {' or '.join(hosts)}",
            "If it is only slow, set npm's fetch-timeout to more milliseconds.",
            patch_may_be_at_fault=False,
        )
    return done
