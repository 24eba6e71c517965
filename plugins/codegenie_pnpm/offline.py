"""A pnpm project's tree, made ready for its scripts."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from codegenie import Snapshot
from codegenie.ext import resolve
from codegenie_node.ext import (
    MANIFEST,
    PNPM_WORKSPACE,
    Checkout,
    Tree,
    enforce,
    install_commands,
    manifests,
    parse_yaml_mapping,
    satisfies,
    settings_paths,
    split_name,
)
from codegenie_pnpm import settings
from codegenie_pnpm.release import major

_STARTS_NODE = re.compile(rb'exec (node|"\$basedir/node") +"\$basedir/([^"]+)"')
_BIN_FOLDERS = (
    ".bin",
    ".pnpm/node_modules/.bin",
    ".pnpm/*/node_modules/.bin",
    ".pnpm/*/node_modules/*/node_modules/.bin",
    ".pnpm/*/node_modules/@*/*/node_modules/.bin",
)


def relocate(tree: Tree, origin: Path) -> None:
    """Each bin is a shell script that sets an absolute NODE_PATH."""
    for path, shim in _shims(tree):
        if bytes(origin) in shim:
            tree.checkout.write(path, shim.replace(bytes(origin), bytes(tree.checkout.project)))
    _fill_injected_workspaces(tree)


def relink(tree: Tree) -> None:
    """A bin starts Node on its file, which a script such as esbuild's replaces by a binary."""
    checkout = tree.checkout
    written = tree.written_by_scripts()
    for path, shim in _shims(tree) if written else ():
        if not (start := _STARTS_NODE.search(shim)):
            continue
        target = checkout.seen(checkout.project / path).parent / os.fsdecode(start[2])
        program = os.path.relpath(resolve(target, checkout.view), checkout.seen(checkout.project))
        if program in written and b"\0" in (checkout.read(program) or b"")[:100]:
            checkout.write(
                path, _STARTS_NODE.sub(rb'exec "$basedir/\2"', checkout.read(path) or b"")
            )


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


def _shims(tree: Tree) -> Iterator[tuple[str, bytes]]:
    """The path and the content of each, as it was downloaded."""
    project = tree.pristine.project
    for folder in tree.pristine.folders:
        for pattern in _BIN_FOLDERS:
            for path in (project / folder / "node_modules").glob(f"{pattern}/*"):
                if path.is_file() and os.path.realpath(path) == str(path):
                    yield path.relative_to(project).as_posix(), path.read_bytes()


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
