"""Bun's own settings: the base's bunfig.toml, and the user's."""

import base64
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from codegenie import CodegenieError, Snapshot
from codegenie.ext import decode
from codegenie_node import ext

BUNFIG = "bunfig.toml"
_VARIABLE = re.compile(r"\$\{(\w+)\}|^\$(\w+)$")
_URL = re.compile(r"(?P<scheme>\w+:)//(?:(?P<user>[^/:@]*):?(?P<password>[^/@]*)@)?(?P<rest>.*)")
_LAYOUT = re.compile(
    r"linker|linkWorkspacePackages|peer|optional|exact|hoist|(publicH|h)oistPattern"
)
_NOT_FOR_SCRIPTS = re.compile(r"registry|scopes|ca|cafile|security")


def committed(snapshot: Snapshot, path: str = BUNFIG) -> dict[str, Any]:
    with snapshot.at_fault():
        return ext.parse_toml(snapshot.text_or_none(path) or "", snapshot.describe(path))


def _install_table(snapshot: Snapshot, path: str = BUNFIG) -> dict[str, Any]:
    return ext.table(committed(snapshot, path), "install")


INSTALL = ext.SettingsFilter(
    read=_install_table, layout_keys=_LAYOUT, withheld_keys=_NOT_FOR_SCRIPTS
)


def layout(snapshot: Snapshot) -> dict[str, Any]:
    return INSTALL.layout(_install_table(snapshot))


def as_toml(settings: Mapping[str, Any], *tables: str) -> str:
    def value(item: Any) -> str:
        if isinstance(item, dict):
            return "{" + ", ".join(f"{value(k)} = {value(v)}" for k, v in item.items()) + "}"
        if isinstance(item, list):
            return "[" + ", ".join(map(value, item)) + "]"
        return json.dumps(item, ensure_ascii=False, default=str)

    inner = {key: item for key, item in settings.items() if isinstance(item, dict)}
    lines = [f"[{'.'.join(map(value, tables))}]\n"] if tables else []
    lines += [f"{value(k)} = {value(item)}\n" for k, item in settings.items() if k not in inner]
    return "".join([*lines, *(as_toml(item, *tables, key) for key, item in inner.items())])


def _trusted(tools: ext.Tools) -> Iterator[tuple[str, dict[str, Any]]]:
    """The `[install]` tables that count, each with its file. The later one wins."""
    folder = os.environ.get("XDG_CONFIG_HOME") or "~"
    if (path := Path(folder, f".{BUNFIG}").expanduser()).is_file():
        yield str(path), ext.table(ext.parse_toml(decode(path.read_bytes()), str(path)), "install")
    yield BUNFIG, _install_table(tools.base)
    ignored = ext.own_text(tools.base, tools.project, BUNFIG)
    yield BUNFIG, ext.table(ext.parse_toml(ignored, BUNFIG), "install")


def connection(tools: ext.Tools) -> ext.npmrc.Entries:
    found: dict[str, Any] = {}
    for _, install in _trusted(tools):
        found |= _registry("registry", install.get("registry"), "")
        default = found.get("registry") or tools.npm_connection.get("registry", [""])[0]
        for scope, registry in ext.table(install, "scopes").items():
            found |= _registry(f"@{scope.removeprefix('@')}:registry", registry, default)
        if isinstance(cafile := install.get("cafile"), str):
            found["cafile"] = str(tools.project / cafile)
        if isinstance(ca := install.get("ca"), str | list):
            found["ca"] = ca if isinstance(ca, str) else "\n".join(map(str, ca))
    from_variables = {"url": "$BUN_CONFIG_REGISTRY", "token": "$BUN_CONFIG_TOKEN"}
    if os.environ.get("BUN_CONFIG_REGISTRY"):
        found |= _registry("registry", from_variables, "")
    return {key: [value] for key, value in found.items()}


def _registry(key: str, registry: object, default: str) -> dict[str, str]:
    """One of Bun's, which is a URL or a table, as npm's settings."""
    given = registry if isinstance(registry, dict) else {"url": registry or ""}
    fields = {name: _VARIABLE.sub(_variable, str(value)) for name, value in given.items()}
    url = _URL.fullmatch(fields.get("url", "") if given.get("url") else default)
    if url is None and given.get("url"):
        # To go on would send the names of its packages to the public registry.
        raise CodegenieError(
            f"The {key} in {BUNFIG} is not a URL.", "Mend it, or set the variable that it names."
        )
    if url is None:
        return {}
    place = f"//{url['rest'].rstrip('/')}/"
    entries = {key: f"{url['scheme']}{place}"}
    user = fields.get("username") or url["user"]
    password = fields.get("password") or url["password"]
    if token := fields.get("token") or (not user and password):
        entries[f"{place}:_authToken"] = token
    elif user and password:
        entries[f"{place}:username"] = user
        entries[f"{place}:_password"] = base64.b64encode(password.encode()).decode()
    return entries


def _variable(match: re.Match[str]) -> str:
    return ext.variable(match[1] or match[2]) or ""


def release_age(tools: ext.Tools) -> ext.ReleaseAge | None:
    seconds, setting, excluded = 0.0, "", []
    for file, install in _trusted(tools):
        if isinstance(age := install.get("minimumReleaseAge"), int | float):
            seconds, setting = age, f"minimumReleaseAge in {file}"
        if isinstance(names := install.get("minimumReleaseAgeExcludes"), list):
            excluded = names
    if seconds <= 0:
        return None
    return ext.ReleaseAge(
        seconds=seconds, setting=setting, exempts=lambda name, _: name in excluded
    )
