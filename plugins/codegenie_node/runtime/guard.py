"""Keeping a patch, and the scripts that it runs, from changing how it is judged."""

import posixpath
import re

from codegenie import Snapshot
from codegenie_node.managers.protocol import manager_of
from codegenie_node.project import npmrc
from codegenie_node.project.manifest import manifests
from codegenie_node.project.paths import TYPESCRIPT, is_declaration, is_test_path
from codegenie_node.runtime.checkout import Checkout

_OUTPUT_FOLDER = re.compile(r"(^|/)(dist|build|out|lib)/")
_SETTINGS_FILE = re.compile(
    r"(^|/)(package\.json|[jt]sconfig[^/]*|\.[^/]*rc[^/]*|[^/]*\.config\.\w+)$"
)


def trust_settings(base: Snapshot, checkout: Checkout) -> None:
    """Take out of the package managers' settings what a patch or a script may not set."""
    snapshot = checkout.snapshot
    for manifest in manifests(snapshot):
        path = posixpath.join(manifest.folder, npmrc.NPMRC)
        trusted = npmrc.for_scripts(base, snapshot, path)
        if npmrc.parse_npmrc((checkout.read(path) or b"").decode(errors="replace")) != trusted:
            checkout.write(path, npmrc.format_npmrc(trusted).encode())
    for path, content in manager_of(snapshot).trusted_settings(base, snapshot):
        if checkout.read(path) != content:
            checkout.clear(path) if content is None else checkout.write(path, content)


def is_judged(path: str) -> bool:
    """Sources, tests and settings, as against committed output that a build may refresh."""
    if path.endswith(TYPESCRIPT) and not is_declaration(path):
        return True
    judges = is_test_path(path) or is_declaration(path) or _SETTINGS_FILE.search(path)
    return bool(judges) and not _OUTPUT_FOLDER.search(path)
