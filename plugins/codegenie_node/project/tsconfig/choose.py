"""Which tsconfig files to check, so that every source is checked and none needlessly twice."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import NamedTuple

from codegenie_node.project.files import TOOL_SETTINGS
from codegenie_node.project.paths import is_declaration
from codegenie_node.project.tsconfig import TsConfig, load_tsconfig, loosenings

_CONFIG = re.compile(r"(^|/)(tsconfig[^/]*|[^/]*\.tsconfig|jsconfig)\.json$")
# Linters and documentation tools borrow the format for files that were never meant to compile.
_NOT_FOR_TSC = re.compile(r"(lint|docs?)[^/]*\.json$")


class TsProject(NamedTuple):
    config: TsConfig
    emits: bool
    """Another project refers to it, and so needs its declarations on disk."""


def choose_projects(
    paths: Sequence[str],
    read: Callable[[str], str | None],
    chosen: Sequence[str] | None = None,
    unusable: Collection[str] = (),
    components: Callable[[str], tuple[str, ...]] = lambda _: (),
) -> list[TsProject]:
    """Projects to check, each after those it refers to. Others stand in for `unusable` ones.

    `components` gives the extensions that a tsconfig's checkers read besides the compiler's.
    """
    load = cache(lambda path: load_tsconfig(path, read))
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
            add(load(config_path(path)))
    else:
        found = [load(p) for p in paths if _CONFIG.search(p) and not _NOT_FOR_TSC.search(p)]
        extended = {path for config in found for path in config.chain[1:]}
        for config in sorted((c for c in found if c.path not in unusable), key=_precedence):
            others, is_extended = list(ordered.values()), config.path in extended
            if _adds_something(config, others, paths, is_extended, components(config.path)):
                add(config)
    checked = [config for config in ordered.values() if not _only_refers(config)]
    needed = {reference for config in checked for reference in config.references}
    return [TsProject(c, c.path in needed and c.options.get("noEmit") is not True) for c in checked]


def config_path(named: str) -> str:
    """The file that a setting means, which may name its folder."""
    return posixpath.normpath(named if named.endswith(".json") else f"{named or '.'}/tsconfig.json")


def _adds_something(
    config: TsConfig,
    others: Sequence[TsConfig],
    paths: Sequence[str],
    is_extended: bool,
    components: tuple[str, ...],
) -> bool:
    checks = components or config.options.get("checkJs") is True
    if config.path.endswith("jsconfig.json") and not checks:
        return False
    only_options = is_extended and config.files is None and config.include is None
    if (_is_main(config) or config.references) and not only_options:
        return True
    if only_options and not _is_main(config):
        return False
    left = {path for path in config.root_files(paths) if not is_declaration(path)}
    left |= config.root_components(paths, *components)
    if only_options and others:
        left = {path for path in left if not TOOL_SETTINGS.search(path)}
    for other in others:
        if only_options or not loosenings(config, other):
            left -= other.root_files(left) | other.root_components(left, *components)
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
