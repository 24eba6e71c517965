"""The registries that a settings file of any manager names, for comparing and never for asking."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from codegenie import CodegenieError, Snapshot
from codegenie_node.project import npmrc
from codegenie_node.project.formats import parse_toml
from codegenie_node.project.local_files import places
from codegenie_node.project.manager_settings import parse_settings, table
from codegenie_node.project.manifest import PNPM_WORKSPACE
from codegenie_node.project.variables import expanded, variable

Routes = dict[str, str]
"""URLs under npm's keys, `registry` and `@scope:registry`. One may be empty, if it is unknown."""

_YARN_1 = re.compile(
    r"""(?m)^[ \t]*["']?(?:--(?:\S+\.)?|(@[^\s:]+):)?registry["']?(?:[ \t:]+["']?([^\s"']*))"""
)


def settings_files(snapshot: Snapshot) -> list[str]:
    """Yarn also reads those in the folders above the project."""
    yarn = (".yarnrc", os.environ.get("YARN_RC_FILENAME") or ".yarnrc.yml")
    above = (path for name in yarn for path in places(snapshot, name))
    return [npmrc.NPMRC, PNPM_WORKSPACE, "bunfig.toml", *above]


def routes_in(text: str, path: str) -> Routes:
    with suppress(CodegenieError):  # a patch that breaks the file is judged for that
        return {_key(scope): _url(url) for scope, url in _named(text, path) if url is not None}
    return {}


def key_for(name: str, routes: Routes) -> str:
    """The setting that says where this package is."""
    scoped = _key(name.partition("/")[0]) if name.startswith("@") else ""
    return scoped if scoped in routes else "registry"


def _named(text: str, path: str) -> Iterator[tuple[str, Any]]:
    """Each scope with its registry. The scope is empty for that of all other packages."""
    if path == npmrc.NPMRC:
        entries = npmrc.connection_in(npmrc.parse_npmrc(text))
        yield from _by_npms_keys({key: urls[-1] for key, urls in entries.items()})
    elif path.endswith(".yarnrc"):
        yield from _YARN_1.findall(text)
    elif path.endswith(".toml"):
        install = table(parse_toml(text, path), "install")
        for scope, given in {"": install.get("registry"), **table(install, "scopes")}.items():
            yield scope, given.get("url") if isinstance(given, dict) else given
    elif path == PNPM_WORKSPACE:
        yield from _by_npms_keys(settings := parse_settings(text, path))
        for key, value in table(settings, "registries").items():
            if isinstance(value, str):
                yield "" if key == "default" else key, value
            elif isinstance(scopes := table(value).get("scopes"), list):
                yield from ((str(scope), key) for scope in scopes)
    else:
        settings = parse_settings(text, path)
        for scope, given in {"": settings, **table(settings, "npmScopes")}.items():
            yield scope, table(given).get("npmRegistryServer")


def _by_npms_keys(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, url in settings.items():
        if npmrc.REGISTRY_KEY.fullmatch(key):
            yield key.rpartition(":")[0], url


def _key(scope: str) -> str:
    return f"@{name}:registry" if (name := scope.removeprefix("@")) else "registry"


def _url(given: object) -> str:
    text = str(given)
    return (variable(text[1:]) if re.fullmatch(r"\$\w+", text) else expanded(text)) or ""
