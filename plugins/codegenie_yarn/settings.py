"""Yarn's settings files, and which of their entries can be trusted for what."""

import json
import re
from typing import Any

from codegenie import Snapshot
from codegenie_node.ext import SettingsFilter, parse_settings

CLASSIC = ".yarnrc"
BERRY = ".yarnrc.yml"
Settings = dict[str, Any]

_LAYOUT = re.compile(
    r"packageExtensions|catalogs?|supportedArchitectures|nmHoistingLimits|nmSelfReferences"
    r"|compressionLevel|enableTransparentWorkspaces|defaultSemverRangePrefix"
    r"|(--(install\.)?)?ignore-(engines|optional|platform)|workspaces-(nohoist-)?experimental"
    r"|save-(exact|prefix)"
)
_CONNECTION = re.compile(
    r"npm(RegistryServer|Registries|Scopes|AuthToken|AuthIdent|AlwaysAuth)|networkSettings"
    r"|https?Proxy|http(Timeout|Retry)|(httpsCa|httpsCert|httpsKey|ca)FilePath|enableStrictSsl"
    r"|unsafeHttpWhitelist|networkConcurrency|approvedGitRepositories"
    r"|(@.+:)?registry|(https?-)?proxy|cafile|strict-ssl|always-auth|network-(timeout|concurrency)"
    r"|//.*|(.*:)?_\w+"
)
# Berry takes YARN_IGNORE_PATH out of a script's variables, so a nested call would obey a path.
_NOT_FOR_SCRIPTS = re.compile(f"{_CONNECTION.pattern}|yarnPath|yarn-path")
_WORD = r""""(?:[^"\\]|\\["\\])*+"|[^\s"#]++"""
_CLASSIC_LINE = re.compile(rf"^({_WORD}) ++({_WORD})", re.MULTILINE)


def parse(text: str, path: str) -> Settings:
    if path.endswith(BERRY):
        return parse_settings(text, path)
    pairs = _CLASSIC_LINE.findall(text)
    return {_unquote(key.removesuffix(":")): _unquote(value) for key, value in pairs}


def render(settings: Settings, path: str) -> bytes:
    if path.endswith(BERRY):
        return json.dumps(settings, indent=2).encode()
    lines = (
        f"{json.dumps(key)} {value if value in ('true', 'false') else json.dumps(value)}\n"
        for key, value in settings.items()
    )
    return "".join(lines).encode()


def committed(snapshot: Snapshot, path: str = BERRY) -> Settings:
    return parse(snapshot.text(path), path) if path in snapshot else {}


_FILTER = SettingsFilter(read=committed, layout_keys=_LAYOUT, withheld_keys=_NOT_FOR_SCRIPTS)
layout, for_scripts = _FILTER.layout, _FILTER.for_scripts


def connection(settings: Settings) -> Settings:
    """The entries that say how to reach registries, with their credentials."""
    return {key: value for key, value in settings.items() if _CONNECTION.fullmatch(key)}


def catalog_keys(catalog: str) -> tuple[str, ...]:
    """Where Berry's file has the catalog of this name. The default one has no name."""
    return ("catalogs", catalog) if catalog else ("catalog",)


def _unquote(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith('"') else word
