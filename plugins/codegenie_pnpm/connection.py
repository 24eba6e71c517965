"""The registries and credentials that pnpm would use, in npm's words.

A setting that can't be understood is refused. Left out, it would send private names elsewhere.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from codegenie import CodegenieError
from codegenie.ext import decode
from codegenie_node import ext
from codegenie_pnpm import settings, user

Entries = ext.npmrc.Entries
_NETWORK = re.compile(r"(https?P|noP|nop|p)roxy|strictSsl|localAddress|fetch(Timeout|Retr\w+)")
_SCOPED_CREDENTIAL = re.compile(r"(//.*:)@[^:/]+:(\w+)")
_REMEDY = "Mend it. codegenie asks no registry until then, so that no private name goes astray."


class _Declaration(msgspec.Struct):
    scopes: list[str] = []


class _Credential(msgspec.Struct, rename="camel"):
    auth_token: str


def connection(tools: ext.Tools) -> Entries:
    """The sources in pnpm's own order. A later one wins."""
    config, variables = user.global_config(), user.variables()
    in_config, in_variables = f"pnpm's global {user.GLOBAL_CONFIG}", "a pnpm_config_ variable"
    stored_routes, stored_tokens = _auth(config.get("_auth", {}), in_config)
    routes, tokens = _auth(variables.get("_auth", {}), in_variables)
    logins = _auth_file(config | variables) | user.global_rc("auth.ini")
    at_base = ext.npmrc.committed(tools.base).keys() & tools.npm_connection.keys()
    entries = ext.npmrc.connection_in(user.global_rc("rc")) | tools.npm_connection
    entries |= {k: v for k, v in ext.npmrc.connection_in(logins).items() if k not in at_base}
    entries |= _declared(config, in_config)
    entries |= _declared(_workspace_file(tools), ext.PNPM_WORKSPACE)
    entries |= {key: [value] for key, value in variables.items() if key.startswith("//")}
    # A login at a scope's registry doesn't make that the registry for everything.
    scoped = {urls[0].rstrip("/") for key, urls in entries.items() if key.endswith(":registry")}
    for found in (stored_routes, routes):
        if found.get("registry", [""])[0].rstrip("/") in scoped:
            del found["registry"]
    entries = stored_routes | entries | stored_tokens | tokens | routes
    entries |= _declared(variables, in_variables)
    # npm, which looks the versions up, knows no credential for one scope.
    matches = {key: _SCOPED_CREDENTIAL.fullmatch(key) for key in entries}
    return {m[1] + m[2]: entries[key] for key, m in matches.items() if m} | entries


def _workspace_file(tools: ext.Tools) -> dict[str, Any]:
    """The base's, or the checkout's if git ignores it."""
    ignored = ext.own_text(tools.base, tools.project, ext.PNPM_WORKSPACE)
    return settings.workspace_file(tools.base) | ext.parse_settings(ignored, ext.PNPM_WORKSPACE)


def beyond_npm(tools: ext.Tools) -> dict[str, Any]:
    """What pnpm 11 knows of registries and npm has no words for: prefixes, and kinds of server."""
    found: dict[str, dict[str, Any]] = {"namedRegistries": {}, "registries": {}}
    for chosen in (user.global_config(), _workspace_file(tools)):
        for prefix, url in ext.table(chosen, "namedRegistries").items():
            found["namedRegistries"][prefix] = _url(url, "namedRegistries")
        for url, fields in ext.table(chosen, "registries").items():
            if rest := {key: value for key, value in ext.table(fields).items() if key != "scopes"}:
                found["registries"][_url(url, "registries")] = rest
    return {key: value for key, value in found.items() if value}


def _declared(chosen: Mapping[str, Any], place: str) -> Entries:
    where = f"`registries` in {place}"
    entries = {_key(scope, where): [_url(url, where)] for scope, url in _routes(chosen, where)}
    for key, value in chosen.items():
        if ext.npmrc.REGISTRY_KEY.fullmatch(key):
            entries[key] = [_url(value, f"`{key}` in {place}")]
        elif _NETWORK.fullmatch(key):
            name = re.sub("[A-Z]", r"-\g<0>", key).lower().replace("no-proxy", "noproxy")
            entries[name] = [str(value).lower() if isinstance(value, bool) else _expand(str(value))]
    return entries


def _routes(chosen: Mapping[str, Any], where: str) -> Iterator[tuple[str, str]]:
    """Each scope with its URL. The setting is keyed by the one or the other."""
    try:
        listed = msgspec.convert(chosen.get("registries", {}), dict[str, str | _Declaration])
    except msgspec.ValidationError as error:
        raise CodegenieError(f"{where} can't be understood: {error}.", _REMEDY) from None
    for key, value in listed.items():
        yield from [(key, value)] if isinstance(value, str) else ((s, key) for s in value.scopes)


def _auth(value: object, place: str) -> tuple[Entries, Entries]:
    """The registries that `_auth` leads scopes to, and their tokens."""
    where, shape = f"`_auth` in {place}", dict[str, dict[str, _Credential]]
    try:
        data = msgspec.json.decode(value) if isinstance(value, str) else value
        listed = msgspec.convert(data, shape)
    except msgspec.MsgspecError as error:
        raise CodegenieError(f"{where} can't be understood: {error}.", _REMEDY) from None
    routes, tokens = {}, {}
    for written, scopes in listed.items():
        url = _url(written, where)
        for scope, credential in scopes.items():
            routes[_key(scope, where)] = [url]
            owner = f"//{url.partition('//')[2].rstrip('/')}/:{'' if scope == '@' else f'{scope}:'}"
            tokens[f"{owner}_authToken"] = [_expand(credential.auth_token)]
    return routes, tokens


def _auth_file(chosen: Mapping[str, Any]) -> Entries:
    path = Path(str(chosen.get("npmrcAuthFile", ""))).expanduser()
    return ext.npmrc.parse_npmrc(decode(path.read_bytes())) if path.is_file() else {}


def _key(scope: str, where: str) -> str:
    if scope in ("default", "@"):
        return "registry"
    if not re.fullmatch(r"@[^\s/:=]+", scope):
        raise CodegenieError(f"{where} has a scope that is not of the form @name.", _REMEDY)
    return f"{scope}:registry"


def _url(value: object, where: str) -> str:
    if not ext.npmrc.URL.fullmatch(url := _expand(str(value))):
        raise CodegenieError(f"{where} holds no URL, or names a variable that is not set.", _REMEDY)
    return url


def _expand(text: str) -> str:
    return ext.expanded(text) or text
