"""A pnpm project's tree, made ready for its scripts."""

import json
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from codegenie.files import resolve
from codegenie.git import Snapshot
from codegenie_node.checkout import Checkout
from codegenie_node.dependency_scripts import install_commands
from codegenie_node.manager import enforce, settings_paths
from codegenie_node.manifest import MANIFEST, PNPM_WORKSPACE, manifests
from codegenie_node.semver import satisfies
from codegenie_node.spec import split_name
from codegenie_node.tree import Tree
from codegenie_node.yaml_file import parse_yaml_mapping
from codegenie_pnpm import settings
from codegenie_pnpm.release import major

_BIN_FOLDERS = (
    ".bin",
    ".pnpm/node_modules/.bin",
    ".pnpm/*/node_modules/.bin",
    ".pnpm/*/node_modules/*/node_modules/.bin",
    ".pnpm/*/node_modules/@*/*/node_modules/.bin",
)


def relocate(tree: Tree, origin: Path) -> None:
    """Each bin is a shell script that sets an absolute NODE_PATH."""
    project = tree.checkout.project
    for shim in _shims(tree):
        content = shim.read_bytes()
        if bytes(origin) in content:
            shim.write_bytes(content.replace(bytes(origin), bytes(project)))
    _fill_injected_workspaces(tree)


def guard_settings(base: Snapshot, checkout: Checkout) -> None:
    snapshot = checkout.snapshot
    for path in settings_paths(snapshot, PNPM_WORKSPACE):
        content = None
        if path in snapshot:
            trusted = settings.for_scripts(base, snapshot, path)
            as_it_is = trusted == settings.workspace_file(snapshot, path)
            content = snapshot.read(path) if as_it_is else json.dumps(trusted).encode()
        enforce(checkout, path, content)


def dependency_scripts(tree: Tree) -> list[list[str]]:
    chosen = settings.effective(tree.snapshot)
    by_default = major(tree.toolchain.manager_version) < 10
    return install_commands(
        tree, lambda name, version: may_build(chosen, name, version, by_default)
    )


def may_build(chosen: dict[str, Any], name: str, version: str, by_default: bool) -> bool:
    def among(selectors: Any) -> bool:
        pairs = map(split_name, map(str, selectors)) if isinstance(selectors, list) else ()
        return any(name == other and (not r or satisfies(version, r)) for other, r in pairs)

    builds = settings.table(chosen, "allowBuilds")
    if chosen.get("dangerouslyAllowAllBuilds") is True:
        return True
    if among([key for key in builds if builds[key] is False]):
        return False
    if among([key for key in builds if builds[key] is True]):
        return True
    if "onlyBuiltDependencies" in chosen:
        return among(chosen["onlyBuiltDependencies"])
    if "neverBuiltDependencies" in chosen:
        return not among(chosen["neverBuiltDependencies"])
    return by_default


def _shims(tree: Tree) -> Iterator[Path]:
    checkout = tree.checkout
    for folder in tree.pristine.folders:
        modules = resolve(checkout.seen(checkout.project / folder / "node_modules"), checkout.view)
        for pattern in _BIN_FOLDERS:
            for path in modules.glob(f"{pattern}/*"):
                if path.is_file() and resolve(path, checkout.view) == path:
                    yield path


def _fill_injected_workspaces(tree: Tree) -> None:
    """pnpm copied these from the skeleton, which had only their manifests."""
    record = tree.pristine.project / "node_modules/.modules.yaml"
    text = record.read_text() if record.is_file() else ""
    if "injectedDeps" not in text:
        return
    workspaces = {manifest.folder for manifest in manifests(tree.snapshot)[1:]}
    injected = settings.table(parse_yaml_mapping(text, record.name), "injectedDeps")
    for folder in workspaces & injected.keys():
        paths = [
            p for p in tree.snapshot.paths if p.startswith(f"{folder}/") and p in tree.snapshot
        ]
        tree.snapshot.preload(paths)
        for copy in injected[folder]:
            if posixpath.normpath(copy).startswith("node_modules/"):
                for path in paths:
                    if (inside := path.removeprefix(f"{folder}/")) != MANIFEST:
                        tree.checkout.write(f"{copy}/{inside}", tree.snapshot.read(path))
