"""Which tsconfig files to check, so that every source is checked and none needlessly twice."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from codegenie.git import Snapshot
from codegenie_node.manifest import MANIFEST, manifests
from codegenie_node.paths import TYPESCRIPT, is_declaration, is_test_path
from codegenie_node.tsconfig import TsConfig, load_tsconfig, loosenings

_CONFIG = re.compile(r"(^|/)(tsconfig[^/]*|[^/]*\.tsconfig|jsconfig)\.json$")
# Linters and documentation tools borrow the format for files that were never meant to compile.
_NOT_FOR_TSC = re.compile(r"(lint|docs?)[^/]*\.json$")
_NOT_SOURCE = re.compile(r"(^|/)(node_modules|(__)?(fixtures?|testdata)(__)?)/")
_TOOL_SETTINGS = re.compile(r"\.(config|workspace|test-d)\.[cm]?ts$")


@dataclass(frozen=True)
class Project:
    config: TsConfig
    emits: bool
    """Another project refers to it, and so needs its declarations on disk."""


def own_files(snapshot: Snapshot) -> list[str]:
    """The files that the install serves: no fixtures, and no packages with their own install."""
    foreign = foreign_packages(snapshot)
    return [p for p in snapshot.paths if not p.startswith(foreign) and not _NOT_SOURCE.search(p)]


def foreign_packages(snapshot: Snapshot) -> tuple[str, ...]:
    """Folders, each ending in a slash, that have dependencies but are no workspace."""
    installed = {manifest.folder for manifest in manifests(snapshot)}
    nested = [
        path
        for path in snapshot.paths
        if path.endswith(f"/{MANIFEST}") and posixpath.dirname(path) not in installed
    ]
    nested = [path for path in nested if path in snapshot and not _NOT_SOURCE.search(path)]
    snapshot.preload(nested)
    # One that only sets "type" makes no package.
    foreign = [p.removesuffix(MANIFEST) for p in nested if b'ependencies"' in snapshot.read(p)]
    return tuple(f for f in foreign if not any(f"{own}/".startswith(f) for own in installed))


def typescript_sources(paths: Iterable[str]) -> list[str]:
    """Those that make a project a TypeScript one. A JavaScript library may ship declarations."""
    return [
        path
        for path in paths
        if path.endswith(TYPESCRIPT)
        and not (is_declaration(path) or is_test_path(path) or _TOOL_SETTINGS.search(path))
    ]


def choose_projects(
    paths: Sequence[str],
    read: Callable[[str], str | None],
    chosen: Sequence[str] | None = None,
    unusable: Collection[str] = (),
) -> list[Project]:
    """Projects to check, each after those it refers to. Others stand in for `unusable` ones."""
    loaded: dict[str, TsConfig] = {}

    def load(path: str) -> TsConfig:
        if path not in loaded:
            loaded[path] = load_tsconfig(path, read)
        return loaded[path]

    ordered: dict[str, TsConfig] = {}
    started: set[str] = set()

    def add(config: TsConfig) -> None:
        if config.path not in started:
            started.add(config.path)
            for reference in config.references:
                add(load(reference))
            ordered[config.path] = config

    if chosen is not None:
        for path in chosen:
            add(load(path if path.endswith(".json") else f"{path}/tsconfig.json"))
    else:
        found = [load(p) for p in paths if _CONFIG.search(p) and not _NOT_FOR_TSC.search(p)]
        extended = {path for config in found for path in config.chain[1:]}
        for config in sorted((c for c in found if c.path not in unusable), key=_precedence):
            if _adds_something(config, list(ordered.values()), paths, config.path in extended):
                add(config)
    checked = [config for config in ordered.values() if not _only_refers(config)]
    needed = {reference for config in checked for reference in config.references}
    return [Project(c, c.path in needed and c.options.get("noEmit") is not True) for c in checked]


def _adds_something(
    config: TsConfig, others: Sequence[TsConfig], paths: Sequence[str], is_extended: bool
) -> bool:
    if config.path.endswith("jsconfig.json") and config.options.get("checkJs") is not True:
        return False
    only_options = is_extended and config.files is None and config.include is None
    if _is_main(config) and not only_options:
        return True
    if config.references and not only_options:
        return True
    if only_options and not _is_main(config):
        return False
    left = {path for path in config.root_files(paths) if not is_declaration(path)}
    if only_options and others:
        left = {path for path in left if not _TOOL_SETTINGS.search(path)}
    for other in others:
        if only_options or not loosenings(config, other):
            left -= other.root_files(left)
    return bool(left) or bool(config.references)


def _precedence(config: TsConfig) -> tuple[bool, int, int, str]:
    """Deepest first, so that a shared base at the root comes after those that extend it."""
    return not _is_main(config), -config.path.count("/"), len(config.chain), config.path


def _is_main(config: TsConfig) -> bool:
    return posixpath.basename(config.path) == "tsconfig.json"


def _only_refers(config: TsConfig) -> bool:
    lists_nothing = not config.files and not config.include
    says_so = config.files is not None or config.include is not None
    return bool(config.references) and lists_nothing and says_so and not config.broken
