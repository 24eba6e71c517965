"""The registries that a project names, and the hosts that a patch may use."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from urllib.parse import urlsplit

from codegenie import CodegenieError, Snapshot
from codegenie.ext import run
from codegenie_node.managers.protocol import SETTINGS_FILES
from codegenie_node.managers.toolchain import Tools
from codegenie_node.project import npmrc
from codegenie_node.project.formats import managers_text, parse_toml, parse_yaml_mapping
from codegenie_node.project.lockfile import LockedPackage
from codegenie_node.project.manager_settings import table
from codegenie_node.project.walk import leaves

_YARN_1 = re.compile(r"""(?m)^[ \t]*["']?((?:\S*[:.-])?registry)["']?[ \t:]+["']?([^\s"']+)""")
_DEFAULT_KEY = re.compile(r"registry|npmRegistryServer|install\.registry(\.url)?")
_SCOPE_KEY = re.compile(r"registries\..*|.*\.npmRegistryServer|install\.scopes\.[^.]+(\.url)?")


def host_of(url: str) -> str | None:
    """With its port, unless that is a default one. None for what is no URL."""
    try:
        parts = urlsplit(url.replace("\\", "/"))  # Node reads a backslash as a slash
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return None
    return f"{parts.hostname}{port}" if parts.hostname else None


def configured_registries(snapshot: Snapshot, path: str) -> dict[str, str]:
    """The registries that one of SETTINGS_FILES sets, by key."""
    if path not in snapshot:
        return {}
    text = managers_text(snapshot, path)
    if path.endswith(npmrc.NPMRC):
        return _in_npmrc(npmrc.parse_npmrc(text))
    if path.endswith(".yarnrc"):
        return dict(_YARN_1.findall(text))
    settings = (parse_toml if path.endswith(".toml") else parse_yaml_mapping)(text, path)
    found = {".".join(keys): value for keys, value in leaves(settings, 4)}
    # pnpm also takes a registry's URL as the key, with the scopes that it serves below.
    by_url = {f"registries.{url}": url for url in table(settings, "registries") if "://" in url}
    return by_url | {
        key: url
        for key, url in found.items()
        if isinstance(url, str) and (_DEFAULT_KEY.fullmatch(key) or _SCOPE_KEY.fullmatch(key))
        if not key.startswith(tuple(by_url))
    }


class TrustedHosts:
    """Those of the base, and the user's own. npm is asked only about a host that the base lacks."""

    def __init__(
        self,
        base: Snapshot,
        packages: Iterable[LockedPackage],
        tools: Tools,
        managers_default: Callable[[], str | None],
    ) -> None:
        self._tools = tools
        self._managers_default = cache(managers_default)
        self._configured: list[tuple[str, str]] = []
        for path in SETTINGS_FILES:
            with suppress(CodegenieError):
                self._configured += configured_registries(base, path).items()
        urls = [p.resolved for p in packages if p.source == "registry" and p.resolved]
        self._of_base = set(map(host_of, [*urls, *(url for _, url in self._configured)]))

    def serve(self, url: str) -> bool:
        """Whether the URL is on one of them."""
        host = host_of(url)
        if host is None or host in self._of_base or host in self._of_user:
            return host is not None
        if any(_DEFAULT_KEY.fullmatch(key) for key, _ in self._configured):
            return False
        return host == self._default or host == host_of(self._managers_default() or "")

    @cached_property
    def _of_user(self) -> set[str | None]:
        tools = self._tools
        own = npmrc.connection_in(tools.own_settings) | tools.manager_connection(tools)
        return set(map(host_of, _in_npmrc(own).values()))

    @cached_property
    def _default(self) -> str | None:
        """npm's own default, which in a lockfile stands for whatever mirror the user has."""
        scratch = self._tools.scratch
        env = {k: v for k, v in os.environ.items() if not k.lower().startswith("npm_config_")}
        nowhere = [f"--{name}={scratch / name}" for name in ("userconfig", "globalconfig")]
        flags = [*nowhere, f"--prefix={scratch}", "--no-update-notifier", "--logs-max=0"]
        done = run(["npm", "config", "get", "registry", *flags], cwd=scratch, env=env)
        return host_of(done.stdout.decode(errors="replace").strip())


def _in_npmrc(entries: npmrc.Entries) -> dict[str, str]:
    # npm fills in variables in keys too, so `${UNSET?}registry` counts.
    plain = {key: re.sub(r"\$\{[^}]*\}|\[\]$", "", key) for key in entries}
    return {k: entries[k][-1] for k in entries if plain[k].rpartition(":")[2] == "registry"}
