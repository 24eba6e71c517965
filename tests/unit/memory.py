"""A snapshot that needs no git."""

import json
from types import SimpleNamespace

from codegenie import Snapshot


def _bytes_of(content):
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
    return text.encode() if isinstance(text, str) else text


def snapshot_of(files, prefix=""):
    """Dicts are written as JSON."""
    contents = {path: _bytes_of(content) for path, content in files.items()}
    entries = {
        path: SimpleNamespace(mode="100644", blob=path, size=len(content))
        for path, content in contents.items()
    }
    store = SimpleNamespace(
        entries=lambda commit: entries, read=lambda blobs: [contents[blob] for blob in blobs]
    )
    return Snapshot(store, "commit", prefix, "memory")
