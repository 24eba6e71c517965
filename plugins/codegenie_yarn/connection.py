"""How Yarn reaches registries: from npm's settings, the user's own files, and the base's."""

import base64
import os
from contextlib import suppress
from urllib.parse import urlsplit

from codegenie_node.ext import Tools, leaves, npmrc, table
from codegenie_yarn import settings, trusted
from codegenie_yarn.settings import Settings
from codegenie_yarn.version import uses_berry

_NPM_KEYS = {
    "npmRegistryServer": "registry",
    "httpProxy": "proxy",
    "httpsProxy": "https-proxy",
    "enableStrictSsl": "strict-ssl",
    "caFilePath": "cafile",
    "httpsCaFilePath": "cafile",
}


def as_npm(tools: Tools) -> npmrc.Entries:
    """What Yarn's own settings add to npm's."""
    if uses_berry(tools.base):
        values = _to_npm(trusted.berry(tools), tools.npm_connection)
    else:
        values = trusted.classic(tools)
    return {k: [str(v).lower() if isinstance(v, bool) else str(v)] for k, v in values.items()}


def classic(tools: Tools) -> npmrc.Entries:
    """Yarn 1 reads `.npmrc`, where its own file's connection keys mean the same."""
    entries = tools.connection
    # Unlike npm, it would leave a registry's credential out of requests for unscoped packages.
    hosts = {key.rpartition(":")[0] for key in entries if key.startswith("//") and ":_" in key}
    return {f"{host}:always-auth": ["true"] for host in hosts} | entries


def berry(tools: Tools) -> Settings:
    """npm's settings in Berry's words, then Berry's own."""
    blocked = {k: urls for k, urls in tools.connection.items() if urls != tools.trusted.get(k)}
    sources = [_from_npm(tools.npm_connection), trusted.berry(tools)]
    merged = settings.merge([*sources, _registries(blocked)])
    # To Yarn, a scope that names no registry means the public one, whatever the default is.
    for scope in table(merged, "npmScopes").values() if "npmRegistryServer" in merged else ():
        scope.setdefault("npmRegistryServer", merged["npmRegistryServer"])
    # Whoever named a plain-HTTP registry has agreed to it.
    plain = [urlsplit(v).hostname for v in _values(merged, "npmRegistryServer") if v[:5] == "http:"]
    listed = settings.strings(merged.get("unsafeHttpWhitelist"))
    return merged | {"unsafeHttpWhitelist": [*plain, *listed]}


def secrets(connection: Settings) -> list[str]:
    found = [*_values(connection, "npmAuthToken"), *_values(connection, "npmAuthIdent")]
    return [*found, *npmrc.URL_PASSWORD.findall(str(connection))]


def _to_npm(own: Settings, npm: npmrc.Entries) -> Settings:
    """Berry takes a credential from the scope, or else the registry's entry, or else the top."""
    result = {name: own[key] for key, name in _NPM_KEYS.items() if key in own}
    default = own.get("npmRegistryServer") or npm.get("registry", [""])[0]
    listed = {_host(url): entry for url, entry in table(own, "npmRegistries").items()}
    holders = {_host(default): own} if default else {}
    scoped: Settings = {}
    for name, scope in table(own, "npmScopes").items():
        key = f"@{name}:registry"
        if url := scope.get("npmRegistryServer"):
            result[key] = url
        if url := url or npm.get(key, [default])[0]:
            holders[_host(url)] = own
            scoped |= {_host(url): scope} if _npm_credential(scope) else {}
    known = {key.rpartition(":")[0] for key in npm if key.startswith("//")}
    holders = {host: holder for host, holder in holders.items() if host not in known}
    for host, holder in (holders | listed | scoped).items():
        result |= {f"{host}:{key}": value for key, value in _npm_credential(holder).items()}
    return result


def _host(url: str) -> str:
    return f"//{url.partition('//')[2].rstrip('/')}/"


def _npm_credential(holder: Settings) -> Settings:
    if token := holder.get("npmAuthToken"):
        return {"_authToken": token}
    if ident := str(holder.get("npmAuthIdent", "")):
        return {"_auth": base64.b64encode(ident.encode()).decode() if ":" in ident else ident}
    return {}


def _from_npm(entries: npmrc.Entries) -> Settings:
    values = {key: found[0] for key, found in entries.items()}
    for key in ("HTTP_PROXY", "HTTPS_PROXY"):
        proxy = os.environ.get(key) or os.environ.get(key.lower())
        if proxy and not (os.environ.get("NO_PROXY") or os.environ.get("no_proxy")):
            values.setdefault(key.lower().replace("_", "-"), proxy)
    names = {
        "proxy": "httpProxy",
        "http-proxy": "httpProxy",
        "https-proxy": "httpsProxy",
        "strict-ssl": "enableStrictSsl",
    }
    result: Settings = {names[key]: value for key, value in values.items() if key in names}
    result |= _registries(entries)
    registries = result.setdefault("npmRegistries", {})
    hosts = {key.rpartition(":")[0] for key in values if key.startswith("//")}
    for host in sorted(hosts, key=len):
        if credential := _credential(values, host):
            # npm takes a credential for every registry below its path; Yarn wants the exact one.
            urls = (u.partition(":")[2] for key, u in values.items() if key.endswith("registry"))
            for address in (host, *(u for u in urls if f"{u}/".startswith(f"{host.rstrip('/')}/"))):
                registries[address.rstrip("/")] = credential | {"npmAlwaysAuth": True}
    return result


def _registries(entries: npmrc.Entries) -> Settings:
    servers = {k: {"npmRegistryServer": v[0]} for k, v in entries.items() if k.endswith("registry")}
    scopes = {k[1:].removesuffix(":registry"): v for k, v in servers.items() if k.startswith("@")}
    return {**servers.get("registry", {}), "npmScopes": scopes}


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


def _values(connection: Settings, key: str) -> list[str]:
    return [str(value) for keys, value in leaves(connection) if keys[-1] == key and value]
