"""Bun behind the Node plugin's seam."""

import re

from codegenie_bun import bunfig, download, offline
from codegenie_bun.binary import read_binary
from codegenie_bun.document import BINARY, TEXT
from codegenie_bun.lockfile import read_text
from codegenie_bun.release import toolchain
from codegenie_bun.sync import mismatches
from codegenie_node.ext import PackageManager

_READERS = {TEXT: read_text, BINARY: read_binary}

BUN = PackageManager(
    name="bun",
    project_faults=re.compile(
        r"lockfile had changes|[Ff]ailed to (parse|load) lockfile|No version matching| - 404$"
        r"|Integrity ?[Cc]heck ?[Ff]ailed|Workspace (dependency|name|not found)"
        r"|[Ff]ailed to (apply|parse) patch|patch ?file|Could not find package\.json",
        re.MULTILINE,
    ),
    editor="codegenie_bun.upgrade:BunEditor",
    parse_lockfile=lambda snapshot, path: _READERS[path](snapshot, path),
    mismatches=mismatches,
    toolchain=toolchain,
    download_inputs=download.inputs,
    download=download.install,
    resolve=download.resolve,
    dependency_scripts=offline.dependency_scripts,
    trusted_settings=offline.trusted_settings,
    connection=bunfig.connection,
    release_age=bunfig.release_age,
)
