"""How Yarn reaches registries: from npm's settings, the user's own file, and the base's."""

import base64
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from codegenie.ext import decode
from codegenie_node.ext import Tools, leaves, npmrc
from codegenie_yarn import settings
from codegenie_yarn.settings import Settings

_VARIABLE = re.compile(r"\$\{(\w+)(?:(:?)-([^}]*))?\}")
_FROM_VARIABLES = {
    "YARN_NPM_REGISTRY_SERVER": "npmRegistryServer",
    "YARN_NPM_AUTH_TOKEN": "npmAuthToken",
    "YARN_NPM_AUTH_IDENT": "npmAuthIdent",
    "YARN_NPM_ALWAYS_AUTH": "npmAlwaysAuth",
}


def classic(tools: Tools) -> npmrc.Entries:
    """Yarn 1 reads `.npmrc`, where its own file's connection keys mean the same."""
    own = _trusted(tools, settings.CLASSIC)
    entries = tools.connection | {key: [str(value)] for key, value in own.items()}
    # Unlike npm, it would leave a registry's credential out of requests for unscoped packages.
    hosts = {key.rpartition(":")[0] for key in entries if key.startswith("//") and ":_" in key}
    return {f"{host}:always-auth": ["true"] for host in hosts} | entries


def berry(tools: Tools) -> Settings:
    """npm's settings in Berry's words, then Berry's own files, then its variables."""
    variables = {
        key: os.environ[name] for name, key in _FROM_VARIABLES.items() if name in os.environ
    }
    merged = _merge(_from_npm(tools.connection), _trusted(tools, settings.BERRY)) | variables
    # Whoever named a plain-HTTP registry has agreed to it.
    plain = [urlsplit(v).hostname for v in _values(merged, "npmRegistryServer") if v[:5] == "http:"]
    listed = merged.get("unsafeHttpWhitelist", [])
    return merged | {"unsafeHttpWhitelist": [*plain, *(listed if isinstance(listed, list) else [])]}


def secrets(connection: Settings) -> list[str]:
    found = [*_values(connection, "npmAuthToken"), *_values(connection, "npmAuthIdent")]
    return [*found, *npmrc.URL_PASSWORD.findall(str(connection))]


def _trusted(tools: Tools, name: str) -> Settings:
    own: Settings = {}
    with suppress(OSError):
        own = settings.parse(decode((Path.home() / name).read_bytes()), f"~/{name}")
    at_base = settings.committed(tools.base, name)
    return _merge(_expand(settings.connection(own)), _expand(settings.connection(at_base)))


def _from_npm(entries: npmrc.Entries) -> Settings:
    values = {key: found[0] for key, found in entries.items()}
    for key in ("HTTP_PROXY", "HTTPS_PROXY"):
        proxy = os.environ.get(key) or os.environ.get(key.lower())
        if proxy and not (os.environ.get("NO_PROXY") or os.environ.get("no_proxy")):
            values.setdefault(key.lower().replace("_", "-"), proxy)
    names = {
        "registry": "npmRegistryServer",
        "proxy": "httpProxy",
        "http-proxy": "httpProxy",
        "https-proxy": "httpsProxy",
        "strict-ssl": "enableStrictSsl",
    }
    result: Settings = {names[key]: value for key, value in values.items() if key in names}
    scopes, registries = result.setdefault("npmScopes", {}), result.setdefault("npmRegistries", {})
    for key, url in values.items():
        if key.startswith("@") and key.endswith(":registry"):
            scopes[key[1:].removesuffix(":registry")] = {"npmRegistryServer": url}
    hosts = {key.rpartition(":")[0] for key in values if key.startswith("//")}
    for host in sorted(hosts, key=len):
        if credential := _credential(values, host):
            # npm takes a credential for every registry below its path; Yarn wants the exact one.
            urls = (u.partition(":")[2] for key, u in values.items() if key.endswith("registry"))
            for address in (host, *(u for u in urls if f"{u}/".startswith(f"{host.rstrip('/')}/"))):
                registries[address.rstrip("/")] = credential | {"npmAlwaysAuth": True}
    return result


def _credential(values: dict[str, str], host: str) -> Settings:
    if token := values.get(f"{host}:_authToken"):
        return {"npmAuthToken": token}
    if encoded := values.get(f"{host}:_auth"):
        return {"npmAuthIdent": encoded}
    with suppress(KeyError, ValueError):
        password = base64.b64decode(values[f"{host}:_password"])
        pair = values[f"{host}:username"].encode() + b":" + password
        return {"npmAuthIdent": base64.b64encode(pair).decode()}
    return {}


def _expand(value: Any) -> Any:
    """An entry whose variable is unset is dropped, so that it can't hide the user's own."""
    if isinstance(value, dict):
        expanded = {key: _expand(item) for key, item in value.items()}
        return {key: item for key, item in expanded.items() if item != ""}
    return _VARIABLE.sub(_variable, value) if isinstance(value, str) else value


def _variable(match: re.Match[str]) -> str:
    value = npmrc.variable(match[1])
    return (match[3] or "") if value is None or (match[2] and not value) else value


def _merge(first: Settings, second: Settings) -> Settings:
    both = (k for k in first if isinstance(first[k], dict) and isinstance(second.get(k), dict))
    return first | second | {key: _merge(first[key], second[key]) for key in both}


def _values(connection: Settings, key: str) -> list[str]:
    return [str(value) for keys, value in leaves(connection) if keys[-1] == key and value]
