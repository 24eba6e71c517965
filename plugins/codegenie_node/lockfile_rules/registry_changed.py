"""A settings file names a registry that the base did not."""

import posixpath

from codegenie_node.lockfile_rules.comparison import Comparison, Fault, Faults
from codegenie_node.lockfile_rules.registries import configured_registries
from codegenie_node.managers.protocol import SETTINGS_FILES


def check(change: Comparison) -> Faults:
    base, head = change.base.snapshot, change.head.snapshot
    folders = [] if change.head.error else [manifest.folder for manifest in change.head.manifests]
    for path in (posixpath.join(folder, name) for folder in folders for name in SETTINGS_FILES):
        if path not in head or head.blob(path) == base.blob(path):
            continue
        before = {} if change.base.error else configured_registries(base, path)
        for key, url in configured_registries(head, path).items():
            old = before.get(key)
            # Even a trusted registry may hold a stranger's package under a private name.
            moved = old is not None and old.rstrip("/") != url.rstrip("/")
            if moved or (old is None and not change.trusted.serve(url)):
                lines = enumerate(head.text(path).split("\n"), 1)
                line = next((number for number, text in lines if url in text), None)
                yield Fault(f"The patch sets {key} to {url}.", path, line)
